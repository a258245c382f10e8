//! Lets the hottest loops use the host's newer instructions, in a binary that runs on any host.

/// Runs `work`, which should be inlined, with FMA and the bit-manipulation instructions if the host has them.
#[inline(always)]
pub fn tuned<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

        #[target_feature(enable = "fma,bmi1,bmi2,popcnt")]
        fn modern<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        if has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
            // SAFETY: the host has every feature that it is compiled for.
            return unsafe { modern(work) };
        }
    }
    work()
}
