//! A source file as bitcode, and the functions in it.

use super::bitcode;
use super::{Compiler, Language};
use crate::Error;
use crate::request::Source;
use cpp_demangle::DemangleOptions;
use itertools::Itertools;
use llvm::ir::{self, Linkage, Metadata, Module, Position, Value};
use std::borrow::Cow;
use vectorizer::source_loops::{SourceLoop, base_name, is_system, number_loops};

/// The most names in one message.
const LISTED: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// As the user would write it.
    pub name: String,
    pub symbol: String,
    /// With its parameters' types, for C++.
    signature: String,
    /// Whether the compiler would emit it even if nothing used it.
    exported: bool,
    has_loop: bool,
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    MainFile,
    Header,
    SystemHeader,
}

pub struct Program {
    bitcode: Vec<u8>,
    /// The version of the clang that made the bitcode, if it was made here.
    front_end: Option<String>,
    /// The functions asked for, in source order.
    pub functions: Vec<Function>,
}

impl Program {
    /// Without a name, it holds each function that has a loop.
    pub fn load(compiler: &Compiler, source: &Source, name: Option<&str>) -> Result<Self, Error> {
        let mut program = Self::whole(compiler, source, name)?;
        let known = program.known_functions();
        program.select(name);
        match name {
            _ if !program.functions.is_empty() => Ok(program),
            Some(name) => Err(Error::Usage(format!("{} has no function `{name}`; {known}", source.name))),
            None => Err(Error::Kernel(format!("{} has no function with a loop; {known}", source.name))),
        }
    }

    /// It holds each function that has a loop, of which there may be none.
    pub fn load_any(compiler: &Compiler, source: &Source) -> Result<Self, Error> {
        let mut program = Self::whole(compiler, source, None)?;
        program.select(None);
        Ok(program)
    }

    /// It holds every function, and among them the named one if that can be had.
    fn whole(compiler: &Compiler, source: &Source, name: Option<&str>) -> Result<Self, Error> {
        let compiler = &compiler.own();
        let language = Language::of(&source.name)?;
        if language.is_assembly() || language == Language::Object {
            return Err(Error::Usage(format!(
                "{} is assembly: give it to compare or explain with --prototype 'void f(short *out, int n)', or as a --candidate beside its C",
                source.name
            )));
        }
        let mut program = Self::compile(compiler, source, &[])?;
        let found = |program: &Self| program.functions.iter().any(|each| name.is_some_and(|name| each.is(name)));
        // Clang drops the static and inline functions that nothing calls, and asking for them all is slow.
        if language.is_c_family() && !found(&program) && (name.is_some() || may_hide_functions(source, language)) {
            let instance = name.filter(|name| name.contains('<')).map(|name| keeping(source, name));
            let fuller = match instance {
                Some(source) => Self::compile(compiler, &source, &[]),
                None => Self::compile(compiler, source, &["-femit-all-decls"]),
            };
            program = fuller.unwrap_or(program);
        }
        Ok(program)
    }

    /// The same as [`Compiler::version`], but mostly without another run of clang.
    pub fn compiler_version(&self, compiler: &Compiler) -> Result<String, Error> {
        self.front_end.clone().filter(|_| compiler.toolchain.is_none()).map_or_else(|| compiler.version(), Ok)
    }

    /// Unoptimised, with debug information, and with the function external.
    pub fn bitcode(&self, function: &Function) -> Result<Cow<'_, [u8]>, Error> {
        if function.exported {
            return Ok(Cow::Borrowed(&self.bitcode));
        }
        let module = bitcode::parse(&self.bitcode)?;
        module.function(&function.symbol).expect("it was listed").set_linkage(Linkage::External);
        Ok(module.bitcode().into())
    }

    /// The same for the first function, or as the front end gave it if there is none.
    pub fn file_bitcode(&self) -> Result<Cow<'_, [u8]>, Error> {
        self.functions.first().map_or(Ok(Cow::Borrowed(&self.bitcode)), |function| self.bitcode(function))
    }

    fn compile(compiler: &Compiler, source: &Source, flags: &[&str]) -> Result<Self, Error> {
        let mut bitcode = compiler.bitcode(source, flags)?;
        let module = bitcode::parse(&bitcode).map_err(|error| compiler.version().err().unwrap_or(error))?;
        let is_ir = !Language::of(&source.name)?.is_c_family();
        if is_ir {
            retarget(compiler, &module)?;
            module.defined_functions().for_each(number_loops);
            bitcode = module.bitcode();
        }
        let ident = module.named_metadata("llvm.ident").into_iter().find_map(|node| node.child(0)?.string());
        let front_end = ident.filter(|_| !is_ir).map(|version| compiler.check_version(version)).transpose()?;
        let defined = module.defined_functions();
        let functions = defined.map(|function| Function::describe(function, (!is_ir).then_some(&source.name)));
        Ok(Self { functions: functions.collect(), bitcode, front_end })
    }

    fn known_functions(&self) -> String {
        let own = self.functions.iter().filter(|function| function.origin != Origin::SystemHeader);
        let own = own.sorted_by_key(|function| (!function.has_loop, function.origin));
        match own.take(LISTED).map(|function| &function.name).unique().join(", ") {
            names if names.is_empty() => "it defines no function (a template needs --function 'name<type>')".into(),
            names => format!("its functions are {names}"),
        }
    }

    fn select(&mut self, name: Option<&str>) {
        match name {
            Some(name) => self.functions.retain(|function| function.is(name)),
            None => {
                self.functions.retain(|function| function.has_loop && function.origin != Origin::SystemHeader);
                let nearest = self.functions.iter().map(|function| function.origin).min();
                self.functions.retain(|function| Some(function.origin) == nearest);
            }
        }
        let shared = self.functions.iter().map(|function| function.name.clone()).duplicates().collect_vec();
        for overload in self.functions.iter_mut().filter(|function| shared.contains(&function.name)) {
            overload.name.clone_from(&overload.signature);
        }
    }
}

impl Function {
    fn describe(function: ir::Function, main_file: Option<&String>) -> Self {
        let symbol = function.name();
        let origin = match (main_file, function.description().and_then(Metadata::path)) {
            // IR does not tell the user's helpers from a library's, but what it exports is the user's.
            (None, _) if function.linkage() == Linkage::External => Origin::MainFile,
            (None, _) => Origin::Header,
            (Some(main), Some(path)) if base_name(&path) == base_name(main) => Origin::MainFile,
            (_, Some(path)) if !is_system(&path) => Origin::Header,
            _ => Origin::SystemHeader,
        };
        // Fortran's symbols have a trailing underscore, or their module in front.
        let is_fortran = main_file.is_none() && (symbol.starts_with("_Q") || symbol.ends_with('_'));
        let described =
            function.description().filter(|_| is_fortran).and_then(|described| described.child(2)?.string());
        Self {
            name: described.unwrap_or_else(|| demangled(&symbol)),
            signature: demangled_cpp(&symbol, DemangleOptions::new()),
            exported: function.linkage() == Linkage::External,
            has_loop: origin != Origin::SystemHeader && reaches_loop(function),
            origin,
            symbol,
        }
    }

    pub fn is_exported(&self) -> bool {
        self.exported
    }

    /// A name may leave out namespaces, template arguments and parameters.
    pub fn is(&self, wanted: &str) -> bool {
        let squeeze = |name: &str| name.replace(' ', "");
        let plain = self.name.split('<').next().unwrap_or_default();
        let wanted = squeeze(wanted);
        [&self.symbol, &self.name, &self.signature, plain].map(squeeze).iter().any(|name| {
            *name == wanted || self.origin != Origin::SystemHeader && name.ends_with(&format!("::{wanted}"))
        })
    }
}

/// The source with one more line, which makes the compiler emit the named function.
pub fn keeping(source: &Source, name: &str) -> Source {
    let pointer = if Language::of(&source.name) == Ok(Language::Cpp) { "auto" } else { "void *" };
    Source { name: source.name.clone(), text: format!("{}\n{pointer} lanecost_keep = &{name};\n", source.text) }
}

/// A symbol of C++ or Rust as the user would write it.
pub fn demangled(symbol: &str) -> String {
    let cpp = |_| demangled_cpp(symbol, DemangleOptions::new().no_params());
    rustc_demangle::try_demangle(symbol).map_or_else(cpp, |rust| format!("{rust:#}"))
}

fn demangled_cpp(symbol: &str, options: DemangleOptions) -> String {
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    parsed.and_then(|parsed| parsed.demangle(&options.no_return_type()).ok()).unwrap_or_else(|| symbol.into())
}

/// Whether the main file itself may define a function that is emitted only when used.
fn may_hide_functions(source: &Source, language: Language) -> bool {
    let mut in_main = true;
    source.text.lines().any(|line| {
        let marker = line.strip_prefix("# ").filter(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
        if let Some(path) = marker.and_then(|marker| marker.split('"').nth(1)) {
            in_main = base_name(path) == source.name;
        }
        let words = ["static", "inline", "namespace", "class", "struct", "constexpr"];
        in_main && words[..if language == Language::Cpp { 6 } else { 2 }].iter().any(|word| line.contains(word))
    })
}

fn reaches_loop(function: ir::Function) -> bool {
    let (mut pending, mut seen) = (vec![function], rustc_hash::FxHashSet::default());
    while let Some(function) = pending.pop() {
        if seen.insert(function) {
            if !SourceLoop::all(function).is_empty() {
                return true;
            }
            let callees = function.instructions().filter_map(Value::callee);
            pending.extend(callees.filter_map(Value::as_function));
        }
    }
    false
}

/// Gives IR from any front end the target that clang would give C. A function that names this CPU keeps its own.
fn retarget(compiler: &Compiler, module: &Module) -> Result<(), Error> {
    let is_ready = |function: &ir::Function| {
        !compiler.sets_architecture() && function.string_attribute("target-cpu").as_ref() == Some(&compiler.target.cpu)
    };
    let defined = || module.defined_functions();
    defined().for_each(allow_optimisation);
    if defined().all(|function| is_ready(&function)) {
        return Ok(());
    }
    let sample = compiler.sample()?;
    let sample = sample.function("sample").expect("it was just defined");
    for function in defined().filter(|function| !is_ready(function)) {
        for key in ["target-cpu", "target-features", "tune-cpu", "frame-pointer"] {
            function.remove_string_attribute(key);
            sample.string_attribute(key).inspect(|value| function.set_string_attribute(key, value));
        }
        function.remove_attribute("vscale_range");
        if let Some(range) = sample.attribute(Position::Function, "vscale_range") {
            function.add_attribute(Position::Function, module.context().attribute("vscale_range", range.number()));
        }
    }
    Ok(())
}

/// Undoes what a front end's -O0 does to a function.
pub fn allow_optimisation(function: ir::Function) {
    if function.has_attribute("optnone") {
        function.remove_attribute("optnone");
        function.remove_attribute("noinline");
    }
}
