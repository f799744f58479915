//! No two sibling modules import each other, directly or through a third. Cargo holds the crates to
//! the same rule.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use syn::visit::Visit;
use syn::{Item, UseTree};

const CRATES: [&str; 10] = [
    "common/cli",
    "common/client",
    "common/core",
    "common/dump",
    "plugins/bmo-status",
    "plugins/buildmgr",
    "plugins/rebalance",
    "plugins/why-pending",
    "plugins/why-pending/api-types",
    "plugins/why-pending/scheduler",
];

/// From the root of its crate.
type ModulePath = Vec<String>;

#[derive(Default)]
struct Module {
    /// What each imported name stands for, as it is written.
    imports: BTreeMap<String, Vec<String>>,
    /// The paths of its imports, and those in its code that start with `crate` or `super`.
    paths: Vec<Vec<String>>,
}

impl Module {
    fn add_import(&mut self, mut path: Vec<String>, tree: &UseTree) {
        let (target, name) = match tree {
            UseTree::Path(inner) => {
                path.push(inner.ident.to_string());
                return self.add_import(path, &inner.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_import(path.clone(), tree));
            }
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(rename) => (&rename.ident, &rename.rename),
        };
        path.push(target.to_string());
        self.imports.insert(name.to_string(), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_import(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    /// Inline modules hold unit tests, which may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    /// `pub(super)` is no import.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[derive(Default)]
struct Crate(BTreeMap<ModulePath, Module>);

impl Crate {
    fn load(&mut self, source: &Path, path: ModulePath) -> Result<()> {
        let base = source.join(path.join("/"));
        let files = [base.join("lib.rs"), base.join("mod.rs"), base.with_extension("rs")];
        let file = files.iter().find(|file| file.exists()).unwrap_or(&base);
        let syntax = syn::parse_file(&fs::read_to_string(file)?)?;
        for item in &syntax.items {
            if let Item::Mod(child) = item
                && child.content.is_none()
                && !child.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"))
            {
                self.load(source, [path.clone(), vec![child.ident.to_string()]].concat())?;
            }
        }
        self.0.entry(path).or_default().visit_file(&syntax);
        Ok(())
    }

    /// The module that defines what a path names, through any re-exports.
    fn resolve(&self, from: &ModulePath, path: &[String]) -> Option<ModulePath> {
        if !["crate", "super", "self"].contains(&path.first()?.as_str()) {
            return None;
        }
        let mut module = from.clone();
        for segment in path {
            let child = [module.clone(), vec![segment.clone()]].concat();
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ => match self.0[&module].imports.get(segment) {
                    Some(original) => return self.resolve(&module, original),
                    None => break,
                },
            }
        }
        Some(module)
    }

    /// Each import between siblings that lies on a cycle.
    fn cycles(&self) -> Vec<String> {
        let mut edges = BTreeMap::new();
        for (from, module) in &self.0 {
            for path in &module.paths {
                let Some(to) = self.resolve(from, path) else { continue };
                if let Some(fork) = from.iter().zip(&to).position(|(one, other)| one != other) {
                    let example = format!("{} uses {}", from.join("::"), path.join("::"));
                    edges.insert((from[..=fork].join("::"), to[..=fork].join("::")), example);
                }
            }
        }
        let reaches = |start: &String, goal: &String| {
            let (mut seen, mut stack) = (BTreeSet::new(), vec![start]);
            while let Some(module) = stack.pop() {
                let next = edges.keys().filter(|(from, _)| from == module).map(|(_, to)| to);
                stack.extend(next.filter(|to| seen.insert(*to)));
            }
            seen.contains(goal)
        };
        let on_cycles = edges.iter().filter(|((from, to), _)| reaches(to, from));
        on_cycles.map(|((from, to), example)| format!("{from} -> {to}: {example}")).collect()
    }
}

fn cycles(source: &Path) -> Result<Vec<String>> {
    let mut modules = Crate::default();
    modules.load(source, Vec::new())?;
    Ok(modules.cycles())
}

#[test]
fn sibling_modules_import_one_way() -> Result<()> {
    let mut found = Vec::new();
    for name in CRATES {
        let source = crate::run::in_repository(name).join("src");
        found.extend(cycles(&source)?.iter().map(|edge| format!("{name}: {edge}")));
    }
    assert!(found.is_empty(), "these imports form cycles:\n{}", found.join("\n"));
    Ok(())
}

#[test]
fn a_cycle_is_found_through_a_re_export_and_a_third_module() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text);
    write("lib.rs", "mod a; mod b; mod c; pub use self::b::B;")?;
    write("a.rs", "use crate::B;")?;
    write("b.rs", "pub struct B(super::c::C);")?;
    write("c.rs", "pub struct C;")?;
    assert_eq!(cycles(folder.path())?, [""; 0]);
    write("c.rs", "use crate::a; pub struct C;")?;
    assert_eq!(cycles(folder.path())?.len(), 3);
    Ok(())
}
