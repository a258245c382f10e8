//! The answer of `compare`.

use super::verdict::{reordering, together, verdict};
use super::{Cell, Format, Page, Table, percent};
use itertools::Itertools;
use model::Report;
use model::choose::Timed;
use model::rank::{self, LLVM, Ranking, SCALAR};
use model::report::{Choice, LoopReport, Measurement};

/// How many of the fastest plans a short table shows.
const LEADERS: usize = 5;

pub struct Style<'a> {
    pub format: Format,
    /// Show every plan, and not only the leaders and those that they are measured against.
    pub all: bool,
    /// Gives the command that writes a choice's best plan.
    pub emit_command: &'a dyn Fn(&Choice) -> String,
}

pub fn print(report: &Report, style: &Style) -> std::io::Result<()> {
    crate::print::answer(style.format, report, || spreadsheet(std::slice::from_ref(report)), || page(report, style))
}

pub fn page(report: &Report, style: &Style) -> String {
    Writer::write(report, style)
}

pub fn spreadsheet(reports: &[Report]) -> Table {
    let mut table = Table::new(&[
        "function",
        "loop",
        "trip",
        "plan",
        "cycles",
        "interval",
        "instructions",
        "verified",
        "predicated",
        "sampled",
        "best",
        "core",
        "validation",
        "problem",
        "unverified_cycles",
    ]);
    let rankings =
        reports.iter().flat_map(|report| rank::rankings(&report.results).into_iter().map(move |it| (report, it)));
    for (report, ranking) in rankings {
        let best = choice_of(report, &ranking).map(|choice| &choice.best);
        for result in ranking.results {
            let names = [&result.function, &result.location, &result.trip, &result.plan].map(Cell::from);
            let numbers = [result.cycles, result.cycles.map(|_| result.interval), result.instructions];
            let flags = [result.verified, result.predicated, result.sampled, best == Some(&result.plan)];
            let remarks = [&report.core.name, &report.core.validation, result.problem.as_deref().unwrap_or_default()];
            table.push(itertools::chain!(
                names,
                numbers.map(|number| Cell::number(number, |number| number.to_string())),
                flags.map(|flag| flag.to_string().into()),
                remarks.map(Cell::from),
                [Cell::number(result.unverified_cycles, |number| number.to_string())],
            ));
        }
    }
    table
}

fn choice_of<'a>(report: &'a Report, ranking: &Ranking) -> Option<&'a Choice> {
    let key = (ranking.function, ranking.location, ranking.trip);
    report.choices.iter().find(|choice| (&*choice.function, &*choice.location, &*choice.trip) == key)
}

/// The answer as people read it.
struct Writer<'a> {
    report: &'a Report,
    style: &'a Style<'a>,
    page: Page,
}

impl<'a> Writer<'a> {
    fn write(report: &'a Report, style: &'a Style<'a>) -> String {
        let mut writer = Self { report, style, page: Page::new(style.format) };
        writer.page.line(&format!("Core: {}; validation: {}", report.core.name, report.core.validation));
        report.core.note.iter().for_each(|note| writer.page.line(note));
        if report.core.members.len() > 1 {
            writer
                .page
                .line("Cycles are geometric means. A plan that loses to LLVM on any of the cores is not chosen.");
        }
        writer.page.line(&format!("Compiler: {}", report.compiler));
        writer.page.line(&format!("Costs within {:.0}% of each other are a tie.", 100.0 * report.core.tie_margin));
        let rankings = rank::rankings(&report.results);
        for the_loop in &report.loops {
            let own =
                |ranking: &&Ranking| ranking.function == the_loop.function && ranking.location == the_loop.location;
            writer.one_loop(the_loop, &rankings.iter().filter(own).collect_vec());
        }
        if !report.failures.is_empty() {
            writer.page.heading(2, "Not measured");
            for failure in &report.failures {
                writer.page.line(&format!("{}: {}", failure.function, failure.reason));
            }
        }
        writer.page.finish()
    }

    fn one_loop(&mut self, the_loop: &LoopReport, rankings: &[&Ranking]) {
        self.page.heading(2, &format!("{} at {}", the_loop.function, the_loop.location));
        for argument in &the_loop.arguments {
            self.page.line(&format!("{} = {}", argument.name, argument.value));
        }
        if !the_loop.assumptions.is_empty() {
            self.page.line(&format!("Assuming: {}", the_loop.assumptions.join("; ")));
        }
        for note in &the_loop.notes {
            self.page.line(note);
        }
        let by_reason = the_loop.rejected.iter().map(|it| (&it.reason, it.plan.as_str())).into_group_map();
        for (reason, plans) in by_reason.into_iter().sorted() {
            let shown = plans.len().min(if self.style.all { LEADERS } else { 2 });
            let more = if shown < plans.len() { format!(" and {} more", plans.len() - shown) } else { String::new() };
            self.page.line(&format!("No {}{more}: {reason}", plans[..shown].join(", ")));
        }
        for ranking in rankings {
            self.one_trip(the_loop, ranking);
        }
        if rankings.len() > 1 {
            self.summary(the_loop, rankings);
        }
    }

    fn one_trip(&mut self, the_loop: &LoopReport, ranking: &Ranking) {
        self.page.heading(3, &format!("Trip {}", ranking.trip));
        let choice = choice_of(self.report, ranking);
        let kinds = [true, false].map(|predicated| ranking.fastest(|result| result.predicated == predicated));
        let fastest = ranking.fastest(Timed::may_be_chosen).and_then(|result| result.cycles);
        let scalar = ranking.plan(SCALAR).and_then(|result| result.cycles);
        let cores = ranking.results.first().map_or(&[][..], |result| &result.cores);
        let header = itertools::chain!(["#", "plan", "cycles"], cores.iter().map(|cost| cost.core.as_str()));
        let mut table = Table::new(&header.chain(["vs scalar", "regret", ""]).collect_vec());
        let mut hidden = 0;
        for (place, result) in ranking.results.iter().enumerate() {
            let candidate = the_loop.plans.iter().any(|plan| plan.candidate && plan.name == result.plan);
            let landmark =
                [SCALAR, LLVM].contains(&&*result.plan) || kinds.contains(&Some(result)) || result.advice.is_some();
            if !(self.style.all || place < LEADERS || landmark || candidate || !result.verified) {
                hidden += 1;
                continue;
            }
            let first = [
                Cell::number(result.cycles, |_| (place + 1).to_string()),
                result.plan.as_str().into(),
                cycles_cell(Some(result)),
            ];
            let on_cores =
                (0..cores.len()).map(|at| Cell::number(result.cores.get(at), |it| format!("{:.1}", it.cycles)));
            table.push(first.into_iter().chain(on_cores).chain([
                Cell::number(scalar.zip(result.cycles), |(scalar, own)| format!("{:.2}x", scalar / own)),
                Cell::number(fastest.zip(result.cycles), |(fastest, own)| percent(own / fastest - 1.0)),
                remarks(result, choice).into(),
            ]));
        }
        self.page.table(&table);
        if hidden > 0 {
            self.page.line(&format!("{hidden} more plans: --all shows them."));
        }
        if let [Some(predicated), Some(unpredicated)] = kinds {
            self.page.line(&predicated_against_unpredicated(predicated, unpredicated, self.report.core.tie_margin));
        }
        if let Some(choice) = choice {
            let lines = verdict(the_loop, ranking, choice, &(self.style.emit_command)(choice));
            let gains = [reordering(ranking, choice), together(ranking, choice)];
            lines.iter().chain(gains.iter().flatten()).for_each(|line| self.page.line(line));
        }
    }

    fn summary(&mut self, the_loop: &LoopReport, rankings: &[&Ranking]) {
        self.page.heading(3, "All trips");
        let mut table =
            Table::new(&["trip", "best", "cycles", "vs scalar", "LLVM's regret", "predicated", "unpredicated"]);
        for ranking in rankings {
            let Some(choice) = choice_of(self.report, ranking) else { continue };
            table.push([
                ranking.trip.into(),
                choice.best.as_str().into(),
                cycles_cell(ranking.plan(&choice.best)),
                Cell::number(choice.speedup, |speedup| format!("{speedup:.2}x")),
                Cell::number(choice.llvm_regret, percent),
                cycles_cell(ranking.fastest(|result| result.predicated)),
                cycles_cell(ranking.fastest(|result| !result.predicated)),
            ]);
        }
        self.page.table(&table);
        let crossovers = self.report.crossovers.iter();
        let own = crossovers.filter(|it| it.function == the_loop.function && it.location == the_loop.location);
        let own = own.collect_vec();
        for crossover in &own {
            let kind = if crossover.predicated { "predicated" } else { "unpredicated" };
            self.page.line(&format!(
                "Crossover between {} and {}: {kind} plans take the lead.",
                crossover.after, crossover.at
            ));
        }
        if own.is_empty() {
            self.page.line("Predicated and unpredicated plans do not cross over at these trip counts.");
        }
    }
}

pub fn cycles_cell(result: Option<&Measurement>) -> Cell {
    Cell::number(result.and_then(|result| Some((result.cycles?, result.interval))), |(cycles, interval)| {
        if interval > 0.0 { format!("{cycles:.1} ± {interval:.1}") } else { format!("{cycles:.1}") }
    })
}

fn remarks(result: &Measurement, choice: Option<&Choice>) -> String {
    if !result.verified {
        let time = result.unverified_cycles.map(|cycles| format!(" ({cycles:.1} cycles)")).unwrap_or_default();
        return format!("NOT VERIFIED{time}: {}", result.problem.as_deref().unwrap_or_default());
    }
    let best = choice.is_some_and(|choice| choice.best == result.plan);
    let loses = format!("loses to LLVM on {}", result.loses_on.join(", "));
    let remarks = [
        (best, "best"),
        (!best && choice.is_some_and(|choice| choice.tied.contains(&result.plan)), "tie"),
        (result.plan == LLVM, "LLVM's pick"),
        (result.predicated, "predicated"),
        (result.sampled, "sampled"),
        (!result.loses_on.is_empty(), &loses),
    ];
    remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark).join(", ")
}

fn predicated_against_unpredicated(predicated: &Measurement, unpredicated: &Measurement, margin: f64) -> String {
    let mut kinds = [("predicated", predicated), ("unpredicated", unpredicated)];
    if predicated.cycles > unpredicated.cycles {
        kinds.reverse();
    }
    let [(leading, leader), (trailing, rival)] = kinds;
    let outcome = match leader.cycles.zip(rival.cycles) {
        Some((fast, slow)) if !rank::is_tie(leader, rival, margin) => format!("is {:.2}x as fast as", slow / fast),
        _ => "ties with".into(),
    };
    format!("The best {leading} plan ({}) {outcome} the best {trailing} ({}).", leader.plan, rival.plan)
}
