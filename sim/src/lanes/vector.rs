use std::array::from_fn;

/// Sixteen bytes that stay in one of the host's vector registers, which a `u128` does not.
pub type Block = wide::u8x16;

/// The size of a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    B8,
    B16,
    B32,
    B64,
}

impl Width {
    pub const ALL: [Self; 4] = [Self::B8, Self::B16, Self::B32, Self::B64];

    pub fn from_bits(bits: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|width| width.bits() == bits)
    }

    pub const fn bytes(self) -> usize {
        1 << self as usize
    }

    pub const fn bits(self) -> u32 {
        8 << self as u32
    }

    /// How many lanes fit in `bytes`.
    pub const fn lanes(self, bytes: usize) -> usize {
        bytes >> self as usize
    }

    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub const fn sign_extend(self, lane: u64) -> i64 {
        ((lane << (64 - self.bits())) as i64) >> (64 - self.bits())
    }

    pub fn double(self) -> Option<Self> {
        Self::from_bits(self.bits() * 2)
    }

    pub fn half(self) -> Option<Self> {
        Self::from_bits(self.bits() / 2)
    }
}

/// A vector register of up to 512 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
pub struct Vector(pub [u8; 64]);

impl Default for Vector {
    fn default() -> Self {
        Self::ZERO
    }
}

/// Runs `$body` with `$lane` as the unsigned type of a width, so that its loops are specialised.
macro_rules! with_lane_type {
    ($width:expr, $lane:ident => $body:expr) => {
        match $width {
            Width::B8 => with_lane_type!(@ u8, $lane, $body),
            Width::B16 => with_lane_type!(@ u16, $lane, $body),
            Width::B32 => with_lane_type!(@ u32, $lane, $body),
            Width::B64 => with_lane_type!(@ u64, $lane, $body),
        }
    };
    (@ $type:ty, $lane:ident, $body:expr) => {{
        type $lane = $type;
        $body
    }};
}
pub(crate) use with_lane_type;

impl Vector {
    pub const ZERO: Self = Self([0; 64]);

    #[inline]
    pub fn from_low(low: u128) -> Self {
        let mut vector = Self::ZERO;
        vector.lanes_mut()[0] = low;
        vector
    }

    #[inline(always)]
    pub fn from_block(block: Block) -> Self {
        bytemuck::cast([block, Block::ZERO, Block::ZERO, Block::ZERO])
    }

    #[inline]
    pub fn low(&self) -> u128 {
        self.lanes()[0]
    }

    #[inline]
    pub fn lanes<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }

    #[inline]
    pub fn lanes_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    #[inline]
    pub fn get(&self, width: Width, lane: usize) -> u64 {
        with_lane_type!(width, Lane => self.lanes::<Lane>()[lane] as _)
    }

    #[inline]
    pub fn get_signed(&self, width: Width, lane: usize) -> i64 {
        width.sign_extend(self.get(width, lane))
    }

    /// Truncates `value` to the lane.
    #[inline]
    pub fn set(&mut self, width: Width, lane: usize, value: u64) {
        with_lane_type!(width, Lane => self.lanes_mut::<Lane>()[lane] = value as _);
    }

    /// Truncates each value to its lane.
    #[inline(always)]
    pub fn from_fn(width: Width, bytes: usize, mut value: impl FnMut(usize) -> u64) -> Self {
        let mut vector = Self::ZERO;
        with_lane_type!(width, Lane => {
            for (index, lane) in vector.lanes_mut::<Lane>()[..width.lanes(bytes)].iter_mut().enumerate() {
                *lane = value(index) as _;
            }
        });
        vector
    }

    /// `value` in all 512 bits.
    #[inline]
    pub fn splat(width: Width, value: u64) -> Self {
        let mut vector = Self::ZERO;
        vector.lanes_mut().fill((value & width.ones()) * (u64::MAX / width.ones()));
        vector
    }

    /// Zero from `bytes` on.
    #[inline(always)]
    pub fn truncated(&self, bytes: usize) -> Self {
        self.select(&Self::ones_below(bytes), &Self::ZERO)
    }

    /// Ones in the first so many bytes.
    #[inline(always)]
    pub fn ones_below(bytes: usize) -> Self {
        static EDGE: [[u8; 64]; 2] = [[0xff; 64], [0; 64]];
        Self(*EDGE.as_flattened()[64 - bytes.min(64)..].first_chunk().expect("64 bytes are left"))
    }

    /// This vector's bits where `chosen` has ones, and `other`'s elsewhere.
    #[inline(always)]
    pub fn select(&self, chosen: &Self, other: &Self) -> Self {
        let [own, chosen, other]: [[Block; 4]; 3] = [*self, *chosen, *other].map(bytemuck::cast);
        bytemuck::cast::<[Block; 4], _>(from_fn(|block| own[block] & chosen[block] | other[block] & !chosen[block]))
    }

    /// This vector's bytes where the mask is set, and `other`'s elsewhere.
    #[inline(always)]
    pub fn merge(&self, mask: Mask, other: &Self) -> Self {
        let words = mask.0.to_le_bytes().map(|bits| BYTES_OF_BITS[usize::from(bits)]);
        self.select(&bytemuck::cast(words), other)
    }

    /// One bit for each lane, from its sign.
    #[inline]
    pub fn sign_bits(&self, width: Width, bytes: usize) -> u64 {
        if width == Width::B8 {
            return self.to_mask().0 & Mask::first(bytes).0;
        }
        with_lane_type!(width, Lane => {
            let lanes = self.lanes::<Lane>()[..width.lanes(bytes)].iter().rev();
            lanes.fold(0, |bits, lane| bits << 1 | u64::from(lane >> (Lane::BITS - 1) != 0))
        })
    }

    /// The top bit of each byte: the mask of a comparison's result.
    #[inline]
    pub fn to_mask(self) -> Mask {
        let gather = |word: &u64| (word & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56;
        Mask(self.lanes::<u64>().iter().rev().fold(0, |bits, word| bits << 8 | gather(word)))
    }
}

/// Each bit of the index, so many times over.
const fn repeated_bits(times: u32) -> [u64; 256] {
    let (mut table, mut bits) = ([0; 256], 1_usize);
    while bits < 256 {
        table[bits] = table[bits >> 1] << times | if bits & 1 == 1 { (1 << times) - 1 } else { 0 };
        bits += 1;
    }
    table
}

static BYTES_OF_BITS: [u64; 256] = repeated_bits(8);

/// One bit for each byte of a vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub u64);

impl Mask {
    #[inline]
    pub fn first(bytes: usize) -> Self {
        Self(u64::MAX.checked_shr(64 - bytes.min(64) as u32).unwrap_or(0))
    }

    /// The first byte of every lane.
    #[inline]
    pub fn leaders(width: Width) -> Self {
        Self(u64::MAX / Self::first(width.bytes()).0)
    }

    /// From a mask in which only each lane's first bit counts, as in an SVE predicate.
    #[inline]
    pub fn from_leaders(bits: u64, width: Width) -> Self {
        Self((bits & Self::leaders(width).0) * Self::first(width.bytes()).0)
    }

    /// From one bit for each lane, as in an AVX-512 mask.
    #[inline]
    pub fn from_lanes(bits: u64, width: Width) -> Self {
        // No vector has more than 64 bytes, so the wider the lanes, the fewer bytes of `bits` count.
        let spread = |table: &[u64; 256], bytes: usize| {
            (0..bytes).fold(0, |mask, at| mask | table[usize::from((bits >> (8 * at)) as u8)] << (64 / bytes * at))
        };
        Self(match width {
            Width::B8 => bits,
            Width::B16 => spread(&const { repeated_bits(2) }, 4),
            Width::B32 => spread(&const { repeated_bits(4) }, 2),
            Width::B64 => spread(&BYTES_OF_BITS, 1),
        })
    }

    #[inline]
    pub fn has(self, width: Width, lane: usize) -> bool {
        self.0 >> (lane * width.bytes()) & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_convert_between_lanes_and_bytes() {
        assert_eq!(Mask::from_lanes(0b101, Width::B32), Mask(0xf0f));
        assert_eq!(Mask::from_lanes(0x81, Width::B64), Mask(0xff00_0000_0000_00ff));
        assert_eq!(Mask::from_leaders(0b0110, Width::B16), Mask(0b1100));
        assert_eq!(Mask::from_lanes(0x8000_0102, Width::B16), Mask(0xc000_0000_0003_000c));
        let mask = Mask(0x8000_0123_0000_ff01);
        assert_eq!(Vector::splat(Width::B8, 0xff).merge(mask, &Vector::ZERO).to_mask(), mask);
    }
}
