//! What Kubernetes adds to CEL for device selectors: quantities and semantic versions.

use std::cmp::Ordering;
use std::sync::Arc;

use cel::extractors::{Arguments, This};
use cel::objects::Opaque;
use cel::{Context, DeclarationError, ExecutionError, Value};
use semver::{BuildMetadata, Version};
use unstuck_core::quantity::Quantity;

type Result<T> = std::result::Result<T, ExecutionError>;

/// The names of the functions that [`add_to`] declares.
pub(super) const FUNCTIONS: [&str; 16] = [
    "quantity",
    "isQuantity",
    "sign",
    "isInteger",
    "asInteger",
    "asApproximateFloat",
    "add",
    "sub",
    "semver",
    "isSemver",
    "major",
    "minor",
    "patch",
    "compareTo",
    "isGreaterThan",
    "isLessThan",
];

#[derive(Debug, PartialEq, Eq)]
struct CelQuantity(Quantity);

impl Opaque for CelQuantity {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Quantity"
    }
}

/// Without its build metadata, which no comparison looks at.
#[derive(Debug, PartialEq, Eq)]
struct CelVersion(Version);

impl Opaque for CelVersion {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Semver"
    }
}

pub(super) fn quantity(amount: Quantity) -> Value {
    Value::Opaque(Arc::new(CelQuantity(amount)))
}

pub(super) fn version(text: &str) -> Result<Value> {
    let parsed =
        Version::parse(text).map_err(|error| ExecutionError::function_error("semver", error))?;
    Ok(Value::Opaque(Arc::new(CelVersion(Version { build: BuildMetadata::EMPTY, ..parsed }))))
}

pub(super) fn add_to(context: &mut Context) -> std::result::Result<(), DeclarationError> {
    context.add_function("quantity", |text: Arc<String>| parse_quantity(&text).map(quantity))?;
    context.add_function("isQuantity", |text: Arc<String>| parse_quantity(&text).is_ok())?;
    context.add_function("sign", |This(it): This<Value>| -> Result<i64> {
        Ok(as_quantity(&it)?.cmp(&Quantity::default()) as i64)
    })?;
    context.add_function("isInteger", |This(it): This<Value>| -> Result<bool> {
        Ok(as_integer(as_quantity(&it)?).is_ok())
    })?;
    context.add_function("asInteger", |This(it): This<Value>| as_integer(as_quantity(&it)?))?;
    context.add_function("asApproximateFloat", |This(it): This<Value>| -> Result<f64> {
        Ok(as_quantity(&it)?.approximate())
    })?;
    context.add_function("add", |This(it): This<Value>, other: Value| -> Result<Value> {
        Ok(quantity(as_quantity(&it)? + as_operand(&other)?))
    })?;
    context.add_function("sub", |This(it): This<Value>, other: Value| -> Result<Value> {
        Ok(quantity(as_quantity(&it)? + -as_operand(&other)?))
    })?;

    context.add_function("semver", |Arguments(all): Arguments| version(&version_text(&all)?))?;
    context.add_function("isSemver", |Arguments(all): Arguments| -> Result<bool> {
        Ok(version(&version_text(&all)?).is_ok())
    })?;
    context.add_function("major", |This(it): This<Value>| part(&it, |it| it.major))?;
    context.add_function("minor", |This(it): This<Value>| part(&it, |it| it.minor))?;
    context.add_function("patch", |This(it): This<Value>| part(&it, |it| it.patch))?;

    context.add_function("compareTo", |This(it): This<Value>, other: Value| {
        compare(&it, &other).map(|order| order as i64)
    })?;
    context.add_function("isGreaterThan", |This(it): This<Value>, other: Value| {
        compare(&it, &other).map(Ordering::is_gt)
    })?;
    context.add_function("isLessThan", |This(it): This<Value>, other: Value| {
        compare(&it, &other).map(Ordering::is_lt)
    })
}

fn parse_quantity(text: &str) -> Result<Quantity> {
    let parsed = text.parse().ok().filter(|_| text == text.trim());
    parsed.ok_or_else(|| {
        ExecutionError::function_error("quantity", format!("{text:?} is not a quantity"))
    })
}

fn opaque<'v, T: Opaque>(value: &'v Value, name: &str) -> Result<&'v T> {
    let own = if let Value::Opaque(own) = value { own.downcast_ref() } else { None };
    own.ok_or_else(|| ExecutionError::UnexpectedType {
        got: value.type_of().to_string(),
        want: name.into(),
    })
}

fn as_quantity(value: &Value) -> Result<Quantity> {
    opaque(value, "quantity").map(|CelQuantity(amount)| *amount)
}

fn as_version(value: &Value) -> Result<&Version> {
    opaque(value, "semver").map(|CelVersion(version)| version)
}

fn as_operand(value: &Value) -> Result<Quantity> {
    if let Value::Int(units) = value {
        Ok(Quantity::from_units(*units))
    } else {
        as_quantity(value)
    }
}

fn as_integer(amount: Quantity) -> Result<i64> {
    let units = Some(amount.units()).filter(|units| Quantity::from_units(*units) == amount);
    units.ok_or_else(|| {
        ExecutionError::function_error("asInteger", format!("{amount} is not an integer"))
    })
}

fn part(value: &Value, part: fn(&Version) -> u64) -> Result<i64> {
    as_version(value).map(|version| part(version).cast_signed())
}

fn compare(one: &Value, other: &Value) -> Result<Ordering> {
    match as_quantity(one) {
        Ok(amount) => Ok(amount.cmp(&as_quantity(other)?)),
        Err(_) => Ok(as_version(one)?.cmp(as_version(other)?)),
    }
}

/// A second argument of `true` allows a leading `v`, leading zeros and missing parts.
fn version_text(arguments: &[Value]) -> Result<String> {
    match arguments {
        [Value::String(text)] | [Value::String(text), Value::Bool(false)] => Ok(text.to_string()),
        [Value::String(text), Value::Bool(true)] => {
            let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|part| {
                let trimmed = part.trim_start_matches('0');
                let is_zero =
                    part.starts_with('0') && !trimmed.starts_with(|c: char| c.is_ascii_digit());
                format!("{}{trimmed}", if is_zero { "0" } else { "" })
            });
            let parts: Vec<_> = parts.chain(["0".into(), "0".into()]).take(3).collect();
            Ok(parts.join("."))
        }
        _ => Err(ExecutionError::function_error("semver", "it takes a string")),
    }
}
