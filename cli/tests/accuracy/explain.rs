use crate::common::{Sandbox, example};
use engine::explain::{Account, Explanation};

fn explain(kernel: &str, arguments: &[&str]) -> Explanation {
    let file = example(kernel);
    let output = Sandbox::default().run(&[&["explain", &file, "--format=json"], arguments].concat()).success();
    serde_json::from_str(&output).unwrap()
}

fn leading_cause(account: &Account) -> &str {
    &account.causes[0].name
}

#[test]
fn an_explanation_adds_up_to_the_cost() {
    for core in ["--core=znver4", "--core=cortex-a55", "--core=cortex-m55"] {
        let question = [core, "--plan=llvm", "--trip=100", "--trip=7:90,300:10"];
        let report = Sandbox::default().compare(&[&[&*example("saxpy")], &question[..]].concat());
        let cases = explain("saxpy", &question).cases;
        assert_eq!(cases.len(), 2);
        for case in cases {
            let [plan] = &case.plans[..] else { panic!("one plan was asked for") };
            let Account { cycles, instructions, causes, lines, .. } = &plan.account;
            let compared = report.results.iter().find(|result| result.plan == "llvm" && result.trip == case.trip);
            assert_eq!(compared.unwrap().cycles, Some(*cycles));
            let in_function = lines.iter().filter(|line| line.function == "saxpy").map(|line| line.executions);
            assert!((1.0..12.0).contains(&(instructions - in_function.sum::<f64>())), "the rest is the caller's");
            assert!((causes.iter().map(|cause| cause.cycles).sum::<f64>() - cycles).abs() < 1e-6);
            assert!((lines.iter().map(|line| line.cycles).sum::<f64>() - cycles).abs() < 1e-6);
            assert!((lines.iter().map(|line| line.executions).sum::<f64>() - instructions).abs() < 1e-6);
        }
    }
}

#[test]
fn reading_the_arguments_of_a_call_is_no_cache_miss() {
    let sandbox = Sandbox::default();
    sandbox
        .write("f.c", "void f(long *x, long n, long a, long b) { for (long i = 0; i < n; i++) x[i] = x[i] * a + b; }");
    let question =
        ["explain", "f.c", "--core=znver5", "--plan=scalar", "--arg=a=trip", "--arg=b=trip", "--format=json"];
    // Few of such long calls are timed, so one miss would weigh much.
    let trips = ["--trip=180", "--trip=240", "--trip=320", "--trip=400"];
    let explanation: Explanation =
        serde_json::from_str(&sandbox.run(&[&question[..], &trips].concat()).success()).unwrap();
    let causes = explanation.cases.iter().flat_map(|case| &case.plans[0].account.causes);
    let names: Vec<_> = causes.map(|cause| cause.name.as_str()).collect();
    assert!(names.len() >= trips.len() && !names.contains(&"cache misses"), "{names:?}");
}

#[test]
fn it_names_what_separates_two_plans() {
    let explanation =
        explain("saxpy", &["--core=znver4", "--plan=llvm", "--plan=vf8-ic1-folded", "--trip=7", "--trip=1..32"]);
    let [short, random] = &explanation.cases[..] else { panic!("two trips were asked for") };
    assert!(short.contrasts[0].starts_with("llvm is 2."), "{:?}", short.contrasts);
    assert!(short.contrasts[0].contains("failed store forwarding"), "{:?}", short.contrasts);
    assert_eq!(random.plans[0].plan, "vf8-ic1-folded");
    assert!(random.contrasts[0].contains("mispredicted branches"), "{:?}", random.contrasts);
}

#[test]
fn it_finds_the_chain_of_an_ordered_sum_and_the_port_of_a_division() {
    let question = ["--core=znver4", "--plan=scalar", "--trip=1000"];
    let sum = explain("sum_ordered", &question).cases.remove(0).plans.remove(0).account;
    assert_eq!(leading_cause(&sum), "latency");
    let additions = sum.chain.iter().filter(|link| sum.lines[link.line].text.starts_with("vaddss"));
    assert!(additions.map(|link| link.cycles).sum::<f64>() > 0.9 * sum.cycles);

    let divide = explain("divide", &question).cases.remove(0).plans.remove(0).account;
    assert_eq!(leading_cause(&divide), "busy ports");
    assert!(divide.ports[0].name.starts_with("Divider"));
}

#[test]
fn with_no_plan_it_sets_the_best_against_llvm() {
    let page = Sandbox::default().run(&["explain", &example("sum_bytes"), "--core=znver4", "--trip=1..32"]).success();
    assert!(page.contains("times as fast as llvm"), "{page}");
    assert!(page.contains("validation: whole loops on hardware"), "{page}");
}

#[test]
fn a_wrong_candidate_is_marked_before_it_is_explained() {
    let sandbox = Sandbox::default();
    sandbox.write("wrong.c", "int sum_bytes(const signed char *a, int n) { return n; }");
    let run = sandbox.run(&["explain", &example("sum_bytes"), "--core=znver4", "--candidate=mine=wrong.c"]);
    let page = run.success();
    let (marked, explained) = (page.find("mine is NOT VERIFIED: at trip 1"), page.find("cycles and"));
    assert!(marked.is_some() && marked < explained && !page.contains("times as fast"), "{page}");
}
