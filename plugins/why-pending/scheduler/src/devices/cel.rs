//! Evaluates a device selector, which is an expression in CEL.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::traits::{Container, Indexer, Iterable, Sizer};
use cel::common::types::{CelMap, CelMapKey, MAP_TYPE, Type};
use cel::common::value::{CowVal, Val};
use cel::{
    Context, DeclarationError, Env, ExecutionError, Program, RuntimeOptions, Value, extensions,
};
use unstuck_core::Name;

use super::cel_library;
use crate::objects::{Attribute, Device};

/// The scheduler's own limit on the cost of one evaluation is higher than any loop of this length.
const ITERATIONS: u64 = 100_000;

static ENV: LazyLock<Result<Arc<Env>, DeclarationError>> = LazyLock::new(|| {
    let mut env = Env::stdlib().with_optional_support(true);
    env.add_extension(extensions::bindings)?;
    env.add_extension(extensions::strings)?;
    env.add_extension(extensions::lists)?;
    env.add_extension(extensions::sets)?;
    env.add_extension(extensions::two_var_comprehensions)?;
    env.set_options(RuntimeOptions::default().with_max_iterations(ITERATIONS));
    Ok(Arc::new(env))
});

/// Why a selector gives neither true nor false.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    /// It reads what the device lacks, which is an error in the scheduler too.
    MissingKey(Name),
    /// What the scheduler makes of it is unknown. The text follows "the selector".
    Undecided(Name),
}

fn undecided(why: String) -> Failure {
    Failure::Undecided(why.into())
}

pub(super) struct Selector<'a> {
    text: &'a str,
    compiled: Result<(Program, Context<'static, 'static>), Failure>,
}

impl<'a> Selector<'a> {
    pub fn new(text: &'a str) -> Self {
        let compile = || {
            let broken =
                |error: &DeclarationError| undecided(format!("has no environment: {error}"));
            let env = ENV.as_ref().map_err(broken)?;
            let program =
                env.compile(text).map_err(|_| undecided("could not be parsed as CEL".into()))?;
            let mut context = Context::with_env(env.clone());
            cel_library::add_to(&mut context).map_err(|error| broken(&error))?;
            Ok((program, context))
        };
        Self { text, compiled: compile() }
    }

    pub fn matches(&self, device: &Device, driver: &str) -> Result<bool, Failure> {
        let (program, context) = self.compiled.as_ref().map_err(Clone::clone)?;
        let mut scope = context.new_inner_scope();
        scope.add_variable_as_val("device", self.variable(device, driver)?);
        match program.execute(&scope) {
            Ok(Value::Bool(matches)) => Ok(matches),
            Ok(_) => Err(undecided("gives neither true nor false".into())),
            // The scheduler's result could hide the error, as in `error || true`.
            Err(_) if let Some(function) = lacking_function(program) => {
                Err(undecided(format!("calls {function}(), which is not implemented")))
            }
            Err(ExecutionError::NoSuchKey(key)) => Err(Failure::MissingKey(key.as_str().into())),
            Err(error) => Err(undecided(format!("could not be evaluated: {error}"))),
        }
    }

    fn variable(&self, device: &Device, driver: &str) -> Result<Box<dyn Val>, Failure> {
        let mut attributes = Vec::new();
        for (name, attribute) in &device.attributes {
            let value = match attribute {
                Attribute::Int(value) => Some(Value::Int(*value)),
                Attribute::Bool(value) => Some(Value::Bool(*value)),
                Attribute::String(text) => Some(text.as_str().into()),
                Attribute::Version(text) => cel_library::version(text).ok(),
                Attribute::Other => None,
            };
            match value {
                Some(value) => attributes.push((name, value)),
                None if self.text.contains(split(name, driver).1) => {
                    return Err(undecided(format!("reads {name}, whose type is not implemented")));
                }
                None => {}
            }
        }
        let capacity =
            device.capacity.iter().map(|(name, it)| (name, cel_library::quantity(it.value)));
        let is_shared = device.allow_multiple_allocations == Some(true);
        Ok(Box::new(map([
            ("driver", boxed(driver.into())?),
            ("allowMultipleAllocations", boxed(Value::Bool(is_shared))?),
            ("attributes", ByDomain::boxed(attributes, driver)?),
            ("capacity", ByDomain::boxed(capacity, driver)?),
        ])))
    }
}

fn lacking_function(program: &Program) -> Option<String> {
    let env = ENV.as_ref().ok()?;
    let is_known = |name: &&str| {
        !name.starts_with(char::is_alphabetic)
            || cel_library::FUNCTIONS.contains(name)
            || ["", "optional.", "sets.", "lists.", "strings."]
                .iter()
                .any(|namespace| env.function(&format!("{namespace}{name}")).is_some())
    };
    program
        .references()
        .functions()
        .into_iter()
        .filter(|name| !is_known(name))
        .min()
        .map(String::from)
}

/// A name's domain, and the rest. A short name lies in the driver's domain.
fn split<'n>(name: &'n str, driver: &'n str) -> (&'n str, &'n str) {
    name.split_once('/').unwrap_or((driver, name))
}

fn boxed(value: Value) -> Result<Box<dyn Val>, Failure> {
    value.try_into().map_err(|error| undecided(format!("could not be given the device: {error}")))
}

fn map<'k>(entries: impl IntoIterator<Item = (&'k str, Box<dyn Val>)>) -> CelMap<'static> {
    let entries = entries.into_iter().map(|(key, value)| (CelMapKey::from(key.to_owned()), value));
    entries.collect::<HashMap<_, _>>().into()
}

/// A map from domains to maps, in which an unknown domain gives an empty one.
#[derive(Debug)]
struct ByDomain(Box<dyn Val>);

impl ByDomain {
    fn boxed<'n>(
        entries: impl IntoIterator<Item = (&'n Name, Value)>,
        driver: &'n str,
    ) -> Result<Box<dyn Val>, Failure> {
        let mut domains = HashMap::<_, Vec<_>>::new();
        for (name, value) in entries {
            let (domain, name) = split(name, driver);
            domains.entry(domain).or_default().push((name, boxed(value)?));
        }
        let each =
            domains.into_iter().map(|(domain, all)| (domain, Box::new(map(all)) as Box<dyn Val>));
        Ok(Box::new(Self(Box::new(map(each)))))
    }
}

impl Val for ByDomain {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        static MAP: Type = MAP_TYPE;
        &MAP
    }

    fn as_container(&self) -> Option<&dyn Container> {
        self.0.as_container()
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)> {
        Some(self)
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)> {
        self.0.as_iterable()
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        self.0.as_sizer()
    }

    fn equals(&self, other: &dyn Val) -> bool {
        self.0.equals(other)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(Self(self.0.clone_as_boxed()))
    }
}

impl Indexer for ByDomain {
    fn get<'b, 'v>(&'b self, domain: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError> {
        match self.0.as_indexer().map(|domains| domains.get(domain)) {
            Some(Err(ExecutionError::NoSuchKey(_))) | None => Ok(CowVal::owned(map([]))),
            Some(found) => found,
        }
    }

    fn steal<'v>(self: Box<Self>, domain: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError> {
        self.get(domain).map(CowVal::into_owned)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// In the expression, `A` stands for the driver's attributes and `C` for its capacities.
    fn evaluate(expression: &str) -> Result<bool, Failure> {
        let device = json!({
            "attributes": {
                "model": {"string": "NVIDIA L40S"},
                "index": {"int": 2},
                "example.com/numa": {"int": 1},
                "firmware": {"version": "1.10.0+build5"},
                "links": {"ints": [1, 2]},
            },
            "capacity": {"memory": {"value": "48Gi"}},
        });
        let text = expression
            .replace("A.", "device.attributes['gpu.example.com'].")
            .replace("C.", "device.capacity['gpu.example.com'].");
        Selector::new(&text).matches(&serde_json::from_value(device).unwrap(), "gpu.example.com")
    }

    #[test]
    fn has_kubernetes_libraries_and_an_empty_map_for_any_domain() {
        for expression in [
            "device.driver == 'gpu.example.com' && !device.allowMultipleAllocations",
            "device.attributes['example.com'].numa == 1 && A.index > 1.5",
            "device.attributes['other'].size() == 0 && !('other' in device.attributes)",
            "device.attributes.exists(domain, domain == 'example.com') && size(device.capacity) == 1",
            "cel.bind(all, device.attributes, !has(all['other'].model))",
            "A.?ecc.orValue(true) && (A.ecc || true)",
            "A.model.lowerAscii().matches('l40s$') && A.model.split(' ')[0] == 'NVIDIA'",
            "C.memory == quantity('49152Mi') && C.memory.compareTo(quantity('50G')) == 1",
            "C.memory.sub(quantity('47Gi')).add(1).asInteger() == 1073741825",
            "!quantity('1500m').isInteger() && quantity('-1').sign() == -1 && !isQuantity('1GB')",
            "A.firmware == semver('1.10.0') && A.firmware.isGreaterThan(semver('1.9.0'))",
            "A.firmware.minor() == 10 && semver('v01.010', true) == A.firmware && !isSemver('1.2')",
            "sets.contains([1, 2], [A.index]) && {'a': 1}.all(key, value, value == 1)",
            "true || A.model.find('[0-9]+') == '40'",
        ] {
            assert_eq!(evaluate(expression), Ok(true), "{expression}");
        }
    }

    #[test]
    fn only_a_missing_key_is_known_to_fail_in_the_scheduler() {
        for expression in
            ["A.ecc", "device.attributes['other'].ecc", "A.model.startsWith('N') && A.ecc"]
        {
            assert_eq!(
                evaluate(expression),
                Err(Failure::MissingKey("ecc".into())),
                "{expression}"
            );
        }
        let nested = format!("{}true{}", "(".repeat(2000), ")".repeat(2000));
        for (expression, why) in [
            ("A.model.find('[0-9]+') == '40'", "calls find()"),
            ("A.ecc || A.model.find('[0-9]+') == '40'", "calls find()"),
            ("has(A.links)", "reads links"),
            ("A.model ==", "could not be parsed"),
            (&nested, "could not be parsed"),
            ("A.index", "neither true nor false"),
            ("C.memory.isLessThan(quantity('much'))", "could not be evaluated"),
            ("lists.range(999).all(a, lists.range(999).all(b, true))", "could not be evaluated"),
        ] {
            let result = evaluate(expression);
            assert!(
                matches!(&result, Err(Failure::Undecided(text)) if text.contains(why)),
                "{result:?}"
            );
        }
    }
}
