use crate::Error;
use crate::lanes::Vector;
use memmap2::{MmapMut, MmapOptions};
use std::ops::Range;

pub const PAGE: u64 = 4096;

/// Every guest gets the same 32-bit address space, so one buffer layout serves all cores.
const ADDRESS_SPACE: u64 = 1 << 32;

/// What the guest may do with a page, besides reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Read = 1,
    Write,
    Execute,
}

/// Guest memory. Unicorn works on the same host pages.
pub struct Memory {
    bytes: MmapMut,
    /// A `Permission` for each page, or 0 where nothing is mapped.
    pages: Vec<u8>,
}

impl Memory {
    pub(super) fn new() -> Result<Self, Error> {
        let bytes = MmapOptions::new().len(ADDRESS_SPACE as usize).no_reserve_swap().map_anon();
        let bytes = bytes.map_err(|error| Error::Emulator(format!("no room for the guest's memory: {error}")))?;
        Ok(Self { bytes, pages: vec![0; (ADDRESS_SPACE / PAGE) as usize] })
    }

    /// Marks whole pages as mapped, and returns where they start on the host.
    pub(super) fn map(&mut self, range: Range<u64>, permission: Permission) -> *mut u8 {
        self.pages[(range.start / PAGE) as usize..(range.end / PAGE) as usize].fill(permission as u8);
        self.bytes[range.start as usize..].as_mut_ptr()
    }

    pub(super) fn unmap(&mut self, range: Range<u64>) {
        self.pages[(range.start / PAGE) as usize..(range.end / PAGE) as usize].fill(0);
        let (start, size) = (range.start as usize, (range.end - range.start) as usize);
        // SAFETY: `self` is borrowed exclusively, so nothing sees the pages turn to zero.
        unsafe { self.bytes.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, size) }
            .expect("whole pages of an anonymous mapping can be dropped");
    }

    /// Writes to mapped memory, whatever its permission.
    pub(super) fn load(&mut self, address: u64, bytes: &[u8]) {
        self.bytes[address as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    #[inline]
    pub fn read(&self, address: u64, size: usize) -> Result<&[u8], Error> {
        self.check(address, size, false).map(|range| &self.bytes[range])
    }

    #[inline]
    pub fn write(&mut self, address: u64, size: usize) -> Result<&mut [u8], Error> {
        self.check(address, size, true).map(|range| &mut self.bytes[range])
    }

    /// What lies from an address on, whether or not the guest may read it.
    #[inline(always)]
    pub(super) fn peek(&self, address: u64) -> Vector {
        let bytes = self.bytes.get(address as usize..).and_then(<[u8]>::first_chunk);
        bytes.map_or(Vector::ZERO, |bytes| Vector(*bytes))
    }

    #[inline(always)]
    pub(super) fn check(&self, address: u64, size: usize, store: bool) -> Result<Range<usize>, Error> {
        let is_writable = self.pages.get((address / PAGE) as usize) == Some(&(Permission::Write as u8));
        if is_writable && size as u64 <= PAGE - address % PAGE {
            return Ok(address as usize..address as usize + size);
        }
        self.check_each_page(address, size, store)
    }

    #[inline(never)]
    fn check_each_page(&self, address: u64, size: usize, store: bool) -> Result<Range<usize>, Error> {
        let (mut at, end) = (address, address.saturating_add(size as u64));
        loop {
            let page = self.pages.get((at / PAGE) as usize).copied().unwrap_or(0);
            if page == 0 || store && page != Permission::Write as u8 {
                return Err(Error::Memory { address: at, store });
            }
            at = (at / PAGE + 1) * PAGE;
            if at >= end {
                return Ok(address as usize..end as usize);
            }
        }
    }
}
