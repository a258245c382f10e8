//! Checks each rule on every input of a narrow type, against the arithmetic that it stands for.

use super::{Cell, Kind, Row, Term, Terms};
use crate::graph::nodes::Range;
use itertools::Itertools;

/// Inputs are numbered, and so are cells, by their offsets. Also checks that each term keeps to its range.
fn value(terms: &Terms, term: Term, given: &[i64]) -> i64 {
    let args = terms[term].args.iter().map(|&arg| value(terms, arg, given)).collect_vec();
    let number = match terms[term].kind {
        Kind::Sum { constant, ref factors } => {
            constant + args.iter().zip(factors).map(|(arg, by)| arg * by).sum::<i64>()
        }
        Kind::Input(number) => given[number],
        Kind::Load(cell) => given[cell.offset as usize],
        Kind::Wrap { bits, signed: true } => args[0] << (64 - bits) >> (64 - bits),
        Kind::Wrap { bits, signed: false } => args[0] & ((1 << bits) - 1),
        Kind::Shared => args[0],
        Kind::Product => args[0] * args[1],
        Kind::Power => 1 << args[0],
        Kind::ShiftRight => args[0] >> args[1],
        Kind::Quotient => args[0] / args[1],
        Kind::And => args[0] & args[1],
        Kind::Or => args[0] | args[1],
        Kind::Xor => args[0] ^ args[1],
        Kind::Min => args[0].min(args[1]),
        Kind::Max => args[0].max(args[1]),
        Kind::Abs => args[0].abs(),
        Kind::Less => (args[0] < args[1]).into(),
        Kind::Equal => (args[0] == args[1]).into(),
        Kind::Select => args[if args[0] != 0 { 1 } else { 2 }],
    };
    assert!(terms.range(term).contains(Range::new(number, number)), "{number} is outside {:?}", terms.range(term));
    number
}

fn with_constant(terms: &mut Terms, kind: Kind, term: Term, constant: i64) -> Term {
    let constant = terms.constant(constant);
    terms.make(kind, &[term, constant])
}

/// Cells that hold only numbers from 0 to `most`.
fn cells(terms: &mut Terms, count: i64, most: i64) -> Vec<Term> {
    let row = Row { base: 0, distance: terms.constant(0) };
    let cells = (0..count).map(|offset| terms.load(Cell { row, offset, bits: 8 })).collect_vec();
    cells.iter().for_each(|&cell| terms.restrict(cell, Range::new(0, most)));
    cells
}

fn all_inputs(count: usize, most: i64) -> impl Iterator<Item = Vec<i64>> {
    std::iter::repeat_n(0..=most, count).multi_cartesian_product()
}

#[test]
fn packed_halves_lose_their_signs_only_where_neither_can_overflow() {
    let packed = |terms: &mut Terms, least| {
        let [x, y] = [0, 1].map(|number| terms.input(number, Range::new(least, 127), false));
        let word = terms.sum([(x, 1), (y, 256)], 0);
        let unsigned = terms.wrap(word, 16, false);
        let shifted = with_constant(terms, Kind::ShiftRight, unsigned, 7);
        let signs = with_constant(terms, Kind::And, shifted, 0x101);
        let mask = terms.sum([(signs, 255)], 0);
        let sum = terms.plus(word, mask);
        terms.packed_magnitudes(sum, mask, 16)
    };
    assert_eq!(packed(&mut Terms::default(), -128), None);
    let terms = &mut Terms::default();
    let magnitudes = packed(terms, -127).unwrap();
    for (x, y) in (-127..=127_i64).cartesian_product(-127..=127) {
        let word = (x + (y << 8)) as u16;
        let mask = (word >> 7 & 0x101) * 255;
        assert_eq!(value(terms, magnitudes, &[x, y]), i64::from(word.wrapping_add(mask) ^ mask));
    }
}

#[test]
fn a_choice_by_sign_is_a_clamp_only_in_its_low_byte() {
    let terms = &mut Terms::default();
    let (x, zero) = (terms.input(0, Range::of(16, true), false), terms.constant(0));
    let (unsigned, is_positive) = (terms.wrap(x, 16, false), terms.make(Kind::Less, &[zero, x]));
    let (is_inside, ones) = (with_constant(terms, Kind::Less, unsigned, 256), terms.minus(zero, is_positive));
    let choice = terms.make(Kind::Select, &[is_inside, x, ones]);
    assert_eq!(terms.clamp(choice, 16), None);
    let clamp = terms.clamp(choice, 8).unwrap();
    (-32768..32768).for_each(|x| assert_eq!(value(terms, clamp, &[x]), value(terms, choice, &[x]) & 255));
}

#[test]
fn rounding_away_from_zero_needs_no_choice() {
    for (bias, by_magnitude) in [31, 32].into_iter().cartesian_product([false, true]) {
        let terms = &mut Terms::default();
        let x = terms.input(0, Range::of(12, true), false);
        let [positive, negative] = [1, -1].map(|sign| {
            let own = if by_magnitude { terms.make(Kind::Abs, &[x]) } else { terms.sum([(x, sign)], 0) };
            let biased = terms.sum([(own, 1)], bias);
            let biased = terms.wrap(biased, 32, false);
            let shifted = with_constant(terms, Kind::ShiftRight, biased, 6);
            terms.sum([(shifted, sign)], 0)
        });
        let args = [with_constant(terms, Kind::Less, x, 0), negative, positive];
        let (rounded, choice) = (terms.choice(args, 32), terms.make(Kind::Select, &args));
        assert_eq!(rounded != choice, bias == 32);
        (-2048..2048).for_each(|x| assert_eq!(value(terms, rounded, &[x]), value(terms, choice, &[x])));
    }
}

#[test]
fn a_chain_of_choices_keeps_its_value_as_one_operation() {
    let terms = &mut Terms::default();
    let cells = cells(terms, 4, 7);
    let [mut last, mut sum] = [-1, 5].map(|start| terms.constant(start));
    for (&cell, number) in cells.iter().zip(0..) {
        let [is_small, is_large] = [2, 6].map(|limit| with_constant(terms, Kind::Less, cell, limit));
        let (index, more) = (terms.constant(number), terms.plus(sum, cell));
        let inner = terms.choice([is_small, last, index], 32);
        (last, sum) = (terms.choice([is_large, inner, last], 32), terms.choice([is_small, sum, more], 32));
    }
    assert_eq!((&terms[last].kind, terms.parts(sum).0.len()), (&Kind::Max, 4));
    for given in all_inputs(4, 7) {
        let place = given.iter().rposition(|it| (2..6).contains(it)).map_or(-1, |it| it as i64);
        assert_eq!(value(terms, last, &given), place);
        assert_eq!(value(terms, sum, &given), 5 + given.iter().filter(|&&it| it >= 2).sum::<i64>());
    }
}

#[test]
fn wraps_and_shifts_keep_their_values() {
    let choices = [[1, -3, 16], [0, 8, 250], [0, -6, 256], [4, 8, 12], [0, 1, 4], [0, 1, 1]];
    for choice in choices.into_iter().multi_cartesian_product() {
        let ([first, second, constant, bits, by, signed], terms) = (choice.try_into().unwrap(), &mut Terms::default());
        let cells = cells(terms, 2, 15);
        let sum = terms.sum([(cells[0], first), (cells[1], second)], constant);
        let wrapped = terms.wrap(sum, bits as u32, signed == 1);
        let shifted = with_constant(terms, Kind::ShiftRight, wrapped, by);
        for given in all_inputs(2, 15) {
            let top = (first * given[0] + second * given[1] + constant) << (64 - bits);
            let number = if signed == 1 { top >> (64 - bits) } else { (top as u64 >> (64 - bits)) as i64 };
            assert_eq!(value(terms, shifted, &given), number >> by);
        }
    }
}

#[test]
fn a_mask_is_a_wrap_only_if_its_gaps_meet_zeros() {
    for (factor, constant, mask) in itertools::iproduct!([1, 4, -8], [0, 2, 8], [0, 1, 60, 62, 44, -4, -16]) {
        let terms = &mut Terms::default();
        let x = terms.input(0, Range::of(8, true), false);
        let sum = terms.sum([(x, factor)], constant);
        let masked = with_constant(terms, Kind::And, sum, mask);
        assert!((factor, constant, mask) != (4, 8, 60) || matches!(terms[masked].kind, Kind::Wrap { bits: 6, .. }));
        (-128..128).for_each(|x| assert_eq!(value(terms, masked, &[x]), (factor * x + constant) & mask));
    }
}

#[test]
fn a_hadamard_sum_keeps_its_value_and_its_bound_in_fewer_operations() {
    let terms = &mut Terms::default();
    let cells = cells(terms, 4, 15);
    let magnitude = |row: usize| {
        let sum = terms
            .sum(cells.iter().enumerate().map(|(at, &cell)| (cell, 1 - 2 * i64::from((at & row).count_ones() % 2))), 0);
        (terms.make(Kind::Abs, &[sum]), 1)
    };
    let magnitudes = (0..4).map(magnitude).collect_vec();
    let total = terms.sum(magnitudes, 0);
    let loose = terms.range(total).high;
    terms.tighten(total);
    assert!(terms.range(total).high < loose);
    let mut fast = [total];
    terms.find_butterflies(&mut fast);
    let count = |kind| terms.live(&fast).into_iter().filter(|&term| terms[term].kind == kind).count();
    assert_eq!([Kind::Shared, Kind::Max].map(count), [4, 2]);
    all_inputs(4, 15).for_each(|given| assert_eq!(value(terms, fast[0], &given), value(terms, total, &given)));
}

#[test]
fn a_short_sum_keeps_its_value_wherever_its_premises_hold() {
    let terms = &mut Terms::default();
    let cells = cells(terms, 2, 255);
    let weights = [2, 3].map(|number| terms.input(number, Range::of(32, true), false));
    let products = [0, 1].map(|at| (terms.make(Kind::Product, &[cells[at], weights[at]]), 1));
    let sum = terms.sum(products, 32);
    let mut short = [sum];
    let premises = terms.shorten_sums(&mut short, false);
    assert!(terms.fits(short[0], 16, true));
    // A sum is at its extremes where its bytes are.
    for (first, second) in (-140..140).cartesian_product(-140..140) {
        let corners = [[0, 0], [0, 255], [255, 0], [255, 255]].map(|[a, b]| [a, b, first, second]);
        let holds = premises.iter().all(|&premise| value(terms, premise, &corners[0]) == 1);
        let is_right = corners.iter().all(|given| value(terms, short[0], given) == value(terms, sum, given));
        assert!(!holds || is_right, "{first} {second}");
        assert!(holds || first.abs() + second.abs() > 128, "{first} {second}");
    }
}

#[test]
fn a_weighted_difference_keeps_its_value_as_weighted_bytes() {
    let terms = &mut Terms::default();
    let (cells, weight) = (cells(terms, 2, 255), terms.input(2, Range::of(32, true), false));
    let difference = terms.sum([(cells[1], 1), (cells[0], -1)], 0);
    let product = terms.make(Kind::Product, &[difference, weight]);
    let sum = terms.sum([(cells[0], 16), (product, 1)], 8);
    let mut short = [sum];
    let premises = terms.shorten_sums(&mut short, true);
    assert!(terms.fits(short[0], 16, true) && !terms.live(&short).contains(&difference));
    for (weight, bytes) in (-140..140).cartesian_product([[0, 0], [0, 255], [255, 0], [255, 255], [3, 200]]) {
        let given = [bytes[0], bytes[1], weight];
        let holds = premises.iter().all(|&premise| value(terms, premise, &given) == 1);
        assert!(!holds || value(terms, short[0], &given) == value(terms, sum, &given), "{given:?}");
        assert!(holds || !(0..=16).contains(&weight), "{weight}");
    }
}

#[test]
fn products_that_share_a_factor_keep_to_the_range_at_its_ends() {
    let blend = |terms: &mut Terms, is_squared: bool| {
        let cells = cells(terms, 3, 15);
        let rest = terms.sum([(cells[2], -1)], 15);
        let pairs = [[cells[0], cells[2]], [if is_squared { cells[2] } else { cells[1] }, rest]];
        let products = pairs.map(|pair| (terms.make(Kind::Product, &pair), 1));
        terms.sum(products, 8)
    };
    // `m * (15 - m)` is greatest in the middle of its range, and `value` checks that the sum's holds it.
    for is_squared in [false, true] {
        let terms = &mut Terms::default();
        let sum = blend(terms, is_squared);
        let most = all_inputs(3, 15).map(|given| value(terms, sum, &given)).max().unwrap();
        assert!(is_squared || terms.range(sum) == Range::new(8, most));
    }
}

#[test]
fn flipping_low_bits_keeps_its_value() {
    for (mask, most) in [3, 6, 7, 15].into_iter().cartesian_product([3, 7, 8, 15]) {
        let terms = &mut Terms::default();
        let cell = cells(terms, 1, most)[0];
        let flipped = with_constant(terms, Kind::Xor, cell, mask);
        assert_eq!(terms[flipped].kind == Kind::Xor, mask == 6 || most > mask);
        (0..=most).for_each(|x| assert_eq!(value(terms, flipped, &[x]), x ^ mask));
    }
}

#[test]
fn a_blend_by_a_fraction_keeps_its_value_just_where_its_premise_holds() {
    let terms = &mut Terms::default();
    let (cells, weight) = (cells(terms, 2, 15), terms.input(2, Range::of(32, true), false));
    let rest = terms.sum([(weight, -1)], 16);
    let products = [[cells[0], weight], [cells[1], rest]].map(|pair| (terms.make(Kind::Product, &pair), 1));
    let sum = terms.sum(products, 8);
    let mut bounded = [sum];
    let [premise] = terms.bound_fractions(&mut bounded)[..] else { panic!("there is one weight") };
    assert!(terms.fits(bounded[0], 8, false));
    for (weight, bytes) in (-40..40).cartesian_product(all_inputs(2, 15).collect_vec()) {
        let given = [bytes[0], bytes[1], weight];
        let holds = value(terms, premise, &given) == 1;
        assert_eq!(holds, (0..=16).contains(&weight));
        assert!(!holds || value(terms, bounded[0], &given) == value(terms, sum, &given), "{given:?}");
    }
}

#[test]
fn a_choice_below_an_unsigned_minimum_is_a_clamp_only_if_it_gives_its_bound() {
    for (low, given) in [-1, 0, 16, 201].into_iter().cartesian_product([0, 16]) {
        let terms = &mut Terms::default();
        let x = terms.input(0, Range::of(10, true), false);
        let (unsigned, then) = (terms.wrap(x, 16, false), terms.constant(given));
        let args = [with_constant(terms, Kind::Less, x, low), then, with_constant(terms, Kind::Min, unsigned, 200)];
        let (plain, choice) = (terms.make(Kind::Select, &args), terms.choice(args, 8));
        assert_eq!(terms[choice].kind == Kind::Min, low == given);
        (-512..512).for_each(|x| assert_eq!(value(terms, choice, &[x]), value(terms, plain, &[x])));
    }
}

#[test]
fn a_shifted_sum_keeps_its_low_bits_with_small_factors() {
    let terms = &mut Terms::default();
    let cells = cells(terms, 2, 255);
    let sum = terms.sum([(cells[0], 40), (cells[1], (1 << 22) - 11)], 0);
    let wrapped = terms.wrap(sum, 32, false);
    let shifted = with_constant(terms, Kind::ShiftRight, wrapped, 6);
    let small = terms.with_small_factors(shifted, 16).unwrap();
    assert!(terms.fits(small, 16, true) && terms.with_small_factors(shifted, 26).is_none());
    all_inputs(2, 255).for_each(|it| assert_eq!(value(terms, small, &it) as u16, value(terms, shifted, &it) as u16));
}

#[test]
fn a_filter_keeps_its_value_with_the_sums_of_its_rows_shared() {
    let terms = &mut Terms::default();
    let pitch = terms.input(99, Range::of(32, true), false);
    let cell = |number: i64| {
        let row = Row { base: 0, distance: terms.sum([(pitch, number / 2)], 0) };
        let cell = terms.load(Cell { row, offset: number, bits: 8 });
        terms.restrict(cell, Range::new(0, 2));
        cell
    };
    let cells = (0..8).map(cell).collect_vec();
    let sums = [0, 2].map(|first| terms.sum(cells[first..].iter().copied().zip([1, 3, -2, -6, 5, 15]), 7));
    let mut shared = sums;
    terms.share_row_sums(&mut shared);
    assert_eq!(terms.live(&shared).into_iter().filter(|&term| terms[term].kind == Kind::Shared).count(), 4);
    for given in all_inputs(8, 2) {
        assert_eq!(shared.map(|sum| value(terms, sum, &given)), sums.map(|sum| value(terms, sum, &given)));
    }
}

#[test]
fn an_offset_and_a_limit_keep_their_effect_wherever_their_premises_hold() {
    let terms = &mut Terms::default();
    let cell = cells(terms, 1, 255)[0];
    let [offset, limit] = [1, 2].map(|number| terms.input(number, Range::of(32, true), false));
    let sum = terms.plus(cell, offset);
    let least = terms.make(Kind::Min, &[sum, limit]);
    let mut short = [least];
    let premises = terms.shorten_sums(&mut short, false);
    assert!(terms.fits(short[0], 16, true));
    let numbers = [-70000, -32769, -16385, -16384, -1, 0, 1023, 16383, 16384, 32600, 65536];
    for given in [vec![0, 255], numbers.into(), numbers.into()].into_iter().multi_cartesian_product() {
        let holds = premises.iter().all(|&premise| value(terms, premise, &given) == 1);
        assert!(!holds || value(terms, short[0], &given) == value(terms, least, &given), "{given:?}");
        assert!(holds || given.iter().any(|number| number.abs() >= 16384), "{given:?}");
    }
}

#[test]
fn a_choice_keeps_its_value_with_its_arms_merged() {
    for (limit, is_reversed, sign, other_bias) in itertools::iproduct!(-2..=2, [false, true], [1, -1], [3, 4]) {
        let terms = &mut Terms::default();
        let [x, factor] = [0, 1].map(|number| terms.input(number, Range::of(5, true), false));
        let [then, otherwise] = [(1, 1, 3), (-1, sign, other_bias)].map(|(inner, outer, bias)| {
            let biased = terms.sum([(x, inner)], bias);
            let product = terms.make(Kind::Product, &[biased, factor]);
            let wrapped = terms.wrap(product, 8, false);
            let shifted = with_constant(terms, Kind::ShiftRight, wrapped, 2);
            terms.sum([(shifted, outer)], 0)
        });
        let limit = terms.constant(limit);
        let holds = terms.make(Kind::Less, &if is_reversed { [x, limit] } else { [limit, x] });
        let (merged, plain) =
            (terms.choice([holds, then, otherwise], 16), terms.make(Kind::Select, &[holds, then, otherwise]));
        assert_eq!(terms.live(&[merged]).into_iter().filter(|&term| terms[term].kind == Kind::Product).count(), 1);
        for (x, factor) in (-16..16).cartesian_product(-16..16) {
            assert_eq!(value(terms, merged, &[x, factor]), value(terms, plain, &[x, factor]));
        }
    }
}

#[test]
fn a_sum_keeps_its_value_with_its_invariants_factored() {
    let terms = &mut Terms::default();
    let [weight, first, second] = [0, 1, 2].map(|number| terms.input(number, Range::new(0, 15), number == 0));
    let rest = terms.sum([(weight, -3)], 16);
    let products =
        [([weight, first], 1), ([rest, second], -2)].map(|(pair, by)| (terms.make(Kind::Product, &pair), by));
    let sum = terms.sum(products, 8);
    let mut factored = [sum];
    terms.factor_invariants(&mut factored);
    assert_eq!(terms.live(&factored).into_iter().filter(|&term| terms[term].kind == Kind::Product).count(), 1);
    all_inputs(3, 15).for_each(|given| assert_eq!(value(terms, factored[0], &given), value(terms, sum, &given)));
}
