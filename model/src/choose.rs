//! The one rule by which a plan is chosen, for `compare`, `emit` and the plugin alike.

/// How many of the best plans by one measure go on to a costlier one.
pub const FINALISTS: usize = 6;

/// A plan that has been measured.
pub trait Timed {
    /// Its cycles, and half the width of their 95% confidence interval. The cycles of a wrong plan are infinite.
    fn cost(&self) -> (f64, f64);

    /// Whether it is slower than LLVM's own plan on some core of a baseline, or on other data, whatever its cost.
    fn loses_elsewhere(&self) -> bool {
        false
    }

    fn may_be_chosen(&self) -> bool {
        self.cost().0.is_finite() && !self.loses_elsewhere()
    }
}

/// Whether the slower cost is too close to the faster one to tell them apart, for the model or for the sample.
pub fn is_tie<T: Timed>(faster: &T, slower: &T, margin: f64) -> bool {
    within_margin(faster.cost(), slower.cost(), margin)
}

/// [`is_tie`], on each cost's cycles and confidence interval.
pub fn within_margin(faster: (f64, f64), slower: (f64, f64), margin: f64) -> bool {
    slower.0 - faster.0 <= (margin * faster.0).max(faster.1.hypot(slower.1))
}

/// Whether a plan's cycles at a fixed count are as good as LLVM's. A short loop costs so few cycles that one of them is
/// more than any tie margin, and less than the model can tell.
pub fn keeps_up(own: f64, llvm: f64, margin: f64) -> bool {
    own - llvm <= (margin * llvm).max(1.0)
}

/// The fastest of the plans that may be chosen, unless LLVM's own is at least tied with it. `llvm` is that plan, if it is right.
pub fn best<'a, T: Timed>(plans: impl IntoIterator<Item = &'a T>, llvm: Option<&'a T>, margin: f64) -> Option<&'a T> {
    let allowed = plans.into_iter().filter(|plan| plan.may_be_chosen());
    let fastest = allowed.min_by(|one, other| one.cost().0.total_cmp(&other.cost().0));
    fastest.filter(|fastest| llvm.is_none_or(|llvm| !is_tie(*fastest, llvm, margin))).or(llvm)
}
