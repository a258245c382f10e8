//! The memory that a function uses: a tree of objects. The arguments are the first, and each pointer leads to another.

use super::types::Kind;

/// The object that holds the arguments.
pub const ARGUMENTS: usize = 0;

/// The object that holds the return value.
pub const RESULT: usize = 1;

/// Where an object's memory comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// [`ARGUMENTS`] and [`RESULT`].
    Call,
    #[default]
    Buffer,
    Global {
        symbol: String,
        initialised: bool,
        is_static: bool,
    },
    /// A local array or a constant: the caller has no say in it.
    Private,
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub name: String,
    pub storage: Storage,
    /// Where fields overlap, the later one holds.
    pub fields: Vec<Field>,
    /// The size that its declaration gives or promises.
    pub declared_size: u64,
    pub alignment: u64,
    /// Whether it is indexed by loaded values, so that a run touches an arbitrary part of it.
    pub is_table: bool,
    /// Whether it is a Fortran array's descriptor.
    pub is_descriptor: bool,
    /// Objects of one class may overlap, and class 0 may overlap any class.
    pub alias_class: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub offset: i64,
    /// The distance between its repeats in an array, or 0.
    pub stride: u64,
    pub kind: Kind,
    pub pointee: Option<usize>,
    pub read: bool,
    pub written: bool,
    pub roles: Roles,
}

/// What a field's value is used for.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// The loops that run longer as it grows.
    pub lengthens: Vec<usize>,
    /// The loops that run shorter as it grows.
    pub shortens: Vec<usize>,
    /// It is added to a loop's counter on each iteration.
    pub step: bool,
    /// A loop's bound is its product with another variable.
    pub factor: bool,
    /// It is widened as a signed number on its way to a loop's bound.
    pub signed: bool,
    /// It goes into an address.
    pub index: bool,
    /// An address moves by it from one iteration of some loop to the next.
    pub strides: bool,
    pub divisor: bool,
    /// The loops that it ends early.
    pub exits: Vec<usize>,
    /// It is compared with something.
    pub is_tested: bool,
    /// It is read up to a zero.
    pub text: bool,
    /// It is valid from zero to below this.
    pub limit: Option<u64>,
    /// Constants that it is compared with.
    pub compared: Vec<i64>,
}

impl Object {
    /// Its only field, if it is a plain array.
    pub fn element(&self) -> Option<&Field> {
        self.fields.first().filter(|field| self.fields.len() == 1 && field.stride != 0)
    }

    /// Whether the function never looks inside it, as far as can be seen.
    pub fn is_opaque(&self) -> bool {
        self.fields.iter().all(|field| !field.read && !field.written)
    }

    /// The distance from one element to the next.
    pub fn stride(&self) -> u64 {
        let repeating = self.fields.iter().map(|field| field.stride).filter(|&stride| stride != 0);
        repeating.min().or(self.fields.first().map(|field| field.kind.size())).unwrap_or(1)
    }

    /// The field that holds the byte, and where that element of it starts.
    pub fn field_at(&self, offset: i64) -> Option<(&Field, i64)> {
        self.fields.iter().rev().find_map(|field| Some((field, field.elements(offset..offset + 1).next()?)))
    }
}

impl Field {
    /// Where each of its elements that meets the range starts.
    pub fn elements(&self, range: std::ops::Range<i64>) -> impl Iterator<Item = i64> + use<> {
        let (stride, lowest) = (self.stride as i64, range.start - self.kind.size() as i64 + 1);
        let (first, end) = match stride {
            0 => (self.offset, if self.offset < lowest { i64::MIN } else { range.end.min(self.offset + 1) }),
            // An array that starts an object also runs backwards from it.
            _ if self.offset >= stride && self.offset >= lowest => (self.offset, range.end),
            _ => (lowest + (self.offset - lowest).rem_euclid(stride), range.end),
        };
        (first..end).step_by(stride.max(1) as usize)
    }
}

impl Roles {
    pub fn is_size(&self) -> bool {
        !self.lengthens.is_empty() || !self.shortens.is_empty()
    }

    /// Whether it can change the path that a call takes, or the memory that it touches.
    pub fn steers(&self) -> bool {
        self.is_size() || self.index || !self.exits.is_empty() || !self.compared.is_empty()
    }

    pub(super) fn limit_to(&mut self, limit: u64) {
        self.limit = Some(self.limit.map_or(limit, |known| known.min(limit)).max(1));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.lengthens.extend(&other.lengthens);
        self.shortens.extend(&other.shortens);
        self.exits.extend(&other.exits);
        self.compared.extend(&other.compared);
        self.step |= other.step;
        self.factor |= other.factor;
        self.signed |= other.signed;
        self.index |= other.index;
        self.strides |= other.strides;
        self.divisor |= other.divisor;
        self.is_tested |= other.is_tested;
        self.text |= other.text;
        other.limit.into_iter().for_each(|limit| self.limit_to(limit));
    }
}
