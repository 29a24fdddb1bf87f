//! Which references in one file a change concerns. The sites fit the change: a new variant hits
//! exhaustive matches, a new field hits literals, and a new required method hits `impl` blocks.

use keelson_model::{
    Certainty::{self, Certain, Possible},
    TargetKind,
};
use keelson_records::{ApiChange, ChangeKind, Reach};

use super::targets::{Target, namespaces};
use crate::{
    Fit, Flags, ItemId, ItemKind, MountId, Name, Place, Site, Summary,
    name::is_standard_derive,
    resolve::{Binding, Def, Inference, Meaning, Resolver, Type},
    summary::{Code, Namespace, Op, Ref, RefId, Ty},
};

pub(super) struct Matcher<'a> {
    resolver: &'a Resolver<'a>,
    mount: MountId,
    summary: &'a Summary,
    code: &'a Code,
    inference: Inference<'a>,
}

type SiteMatch = Option<(Certainty, Fit)>;

impl<'a> Matcher<'a> {
    pub(super) fn new(
        resolver: &'a Resolver<'a>,
        mount: MountId,
        summary: &'a Summary,
        code: &'a Code,
    ) -> Self {
        Matcher { resolver, mount, summary, code, inference: Inference::new(resolver, mount, code) }
    }

    /// `wanted` pairs names with targets, and is sorted. It looks at least into `units`, or everywhere.
    pub(super) fn run(
        mut self,
        targets: &[Target<'_>],
        wanted: &[(Name, usize)],
        units: Option<&[ItemId]>,
    ) -> Vec<Site> {
        let mut is_searched = vec![units.is_none(); self.summary.details.len()];
        for &unit in units.unwrap_or_default() {
            is_searched[unit.index()..][..=self.summary.outline[unit].descendants as usize]
                .fill(true);
        }
        let counts = |(_, it): &(usize, &Ref)| is_searched[it.item.index()] && it.op.is_named();
        let mut sites = Vec::new();
        for (index, it) in self.code.refs.iter().enumerate().filter(counts) {
            let (id, from) =
                (RefId::new(index), wanted.partition_point(|&(name, _)| name < it.name));
            for &(_, change) in wanted[from..].iter().take_while(|&&(name, _)| name == it.name) {
                let target = &targets[change];
                if let Some(verdict) =
                    self.judge(id, target).filter(|_| !self.still_sees(it.item, target))
                {
                    let fix =
                        (verdict == (Certain, Fit::Old)).then(|| self.fix(id, target)).flatten();
                    sites.push(Site { fix, ..self.site(change, it.item, it.place(), verdict) });
                }
            }
        }
        let mut changes: Vec<usize> = wanted.iter().map(|&(_, change)| change).collect();
        changes.sort_unstable();
        changes.dedup();
        sites
            .extend(changes.into_iter().flat_map(|change| self.in_impls(change, &targets[change])));
        // A doctest is a crate of its own, and only a library's are compiled.
        let krate = self.resolver.modules[self.mount].krate;
        let is_library = krate.is_some_and(|it| {
            self.resolver.graph.packages[it.package].targets[it.target].kind == TargetKind::Lib
        });
        sites.retain(|site| match targets[site.change].change.reach {
            reach if site.is_in_doctest => is_library && reach != Reach::OwnCrate,
            reach => reach != Reach::OtherCrates || krate != targets[site.change].krate,
        });
        sites
    }

    fn judge(&mut self, id: RefId, target: &Target<'_>) -> SiteMatch {
        let is_arm = matches!(self.code[id].op, Op::Arm | Op::NestedArm);
        let is_enum = target.def.is_some_and(|def| self.resolver.kind(def) == ItemKind::Enum);
        match &target.change.kind {
            ChangeKind::NewVariant { name } if is_arm => {
                self.arm(id, target.def?, Some(Name::of(name)))
            }
            ChangeKind::NonExhaustive if is_arm && is_enum => self.arm(id, target.def?, None),
            _ if is_arm => None,
            ChangeKind::NewField { name } => self.literal(id, target.def?, name),
            ChangeKind::NonExhaustive => {
                self.builds(id, target.def?).then_some((Certain, Fit::Old))
            }
            _ if target.change.item == ApiChange::IMPLEMENTATIONS => {
                let block = &self.summary.outline[self.code[id].item];
                let is_header = block.kind == ItemKind::Impl
                    && block.traits.first().and_then(Ty::name) == Some(self.code[id].name);
                self.path(id, target).filter(|_| is_header && target.owner.is_none())
            }
            ChangeKind::Removed { .. } | ChangeKind::Signature { .. } => match target.owner {
                Some(owner) if target.change.item == "field" => self.field(id, owner, target),
                Some(owner) => self.method(id, owner, target),
                None => self.path(id, target),
            },
            ChangeKind::ImplRemoved { name } => self.reliance(id, target.def?, name),
            ChangeKind::FeatureRemoved { name } => self.behind_feature(id, target, name),
            _ => None,
        }
    }

    /// An item that needs a feature, in a package that has it only by default.
    fn behind_feature(&mut self, id: RefId, target: &Target<'_>, feature: &str) -> SiteMatch {
        let (resolver, it) = (self.resolver, &self.code[id]);
        let upstream = resolver.graph.named(&target.change.package)?;
        let package = &resolver.graph.packages[resolver.modules[self.mount].krate?.package];
        let asked = &package.dependencies.iter().find(|it| it.package == upstream)?.features;
        let explicit = asked.iter().map(String::as_str).filter(|&it| it != "default");
        if !asked.iter().any(|it| it == "default")
            || resolver.graph.packages[upstream].enabled_by(explicit).contains(feature)
        {
            return None;
        }
        let def = match self.inference.meaning(id) {
            Meaning::Member(owner) => resolver
                .child(owner, it.name)
                .or(resolver.inherent(owner, it.name).first().copied()),
            meaning => {
                meaning.def().or_else(|| self.inference.binding_in(id, Namespace::Value)?.res.def())
            }
        }?;
        let is_upstream = resolver.krate(def).is_some_and(|it| it.package == upstream);
        (is_upstream && resolver.needs_feature(def, Name::of(feature)))
            .then_some((Certain, Fit::Old))
    }

    /// A free item or a variant.
    fn path(&mut self, id: RefId, target: &Target<'_>) -> SiteMatch {
        let it = &self.code[id];
        let is_constructor = target.change.item == ApiChange::CONSTRUCTOR;
        let bindings: Vec<Binding> = match it.op {
            Op::Method | Op::Field | Op::Member => return None,
            op if target.change.item == ApiChange::ENUM_IN_IMPORTS => {
                let is_source = op == Op::Import && it.arity == 0;
                self.inference
                    .binding_in(id, Namespace::Type)
                    .filter(|_| is_source)
                    .into_iter()
                    .collect()
            }
            Op::Call | Op::Segment(Namespace::Value) | Op::ClosedLiteral | Op::OpenLiteral
                if is_constructor =>
            {
                self.inference.binding_in(id, Namespace::Value).into_iter().collect()
            }
            _ if is_constructor => return None,
            Op::Import if it.arity == 0 => {
                self.inference.binding_in(id, Namespace::Type).into_iter().collect()
            }
            Op::Import | Op::Token => namespaces(&target.change.item)
                .iter()
                .filter_map(|&it| self.inference.binding_in(id, it))
                .collect(),
            _ => match self.inference.meaning(id) {
                Meaning::Item(binding) => vec![binding],
                Meaning::Unknown if target.change.item == "variant" => {
                    return Some((Possible, self.fit(it, target)));
                }
                _ => return None,
            },
        };
        // A lone word in a macro's own syntax can be anything.
        let is_word = it.op == Op::Token && it.input.is_none() && target.change.item == "function";
        let certainty = if is_word { Possible } else { Certain };
        let ChangeKind::Removed { replacement } = &target.change.kind else {
            let is_it =
                bindings.iter().any(|it| it.res.def().is_some() && it.res.def() == target.def);
            return is_it.then(|| {
                (certainty, if it.op == Op::Import { Fit::Both } else { self.fit(it, target) })
            });
        };
        let binding = bindings
            .iter()
            .find(|it| it.removed.is_some_and(|it| target.removed_names.contains(&it)))?;
        let new_name = replacement.as_ref().and_then(|it| it.rsplit("::").next()).map(Name::of);
        let follows_import = binding.is_imported
            && new_name.is_some_and(|name| name == it.name || it.name != target.name);
        Some((certainty, if follows_import { Fit::Both } else { Fit::Old }))
    }

    fn method(&mut self, id: RefId, owner: Def, target: &Target<'_>) -> SiteMatch {
        let it = &self.code[id];
        let is_path = it.input.is_some() && matches!(it.op, Op::Call | Op::Segment(_) | Op::Token);
        if it.name != target.name
            || !(is_path || it.op == Op::Method && target.change.arguments.is_some())
        {
            return None;
        }
        let is_callable = || {
            let is_new = matches!(target.change.kind, ChangeKind::Signature { arity } if arity == Some(it.arity));
            it.op != Op::Method
                || it.arity == u8::MAX
                || is_new
                || target.change.arguments == Some(it.arity)
        };
        match self.inference.meaning(id) {
            Meaning::Member(found) if found == owner => Some((Certain, self.fit(it, target))),
            Meaning::Unknown if is_callable() => Some((Possible, self.fit(it, target))),
            _ => None,
        }
    }

    fn field(&mut self, id: RefId, owner: Def, target: &Target<'_>) -> SiteMatch {
        let it = &self.code[id];
        let position: Option<u8> = target.change.name().parse().ok();
        if !matches!(it.op, Op::Field | Op::Member) {
            let is_given = position.is_some_and(|at| it.op == Op::Call && at < it.arity);
            return (is_given && self.builds(id, owner)).then(|| (Certain, self.fit(it, target)));
        }
        // Any tuple has a field `0`, so there must be some other sign of the type.
        let is_plausible = || {
            self.resolver.kind(owner) == ItemKind::Struct
                && (position.is_none()
                    || self.resolver.item(owner).is_some_and(|it| self.code.mentions(it.name)))
        };
        match (it.name == target.name).then(|| self.inference.meaning(id))? {
            Meaning::Member(found) if found == owner => Some((Certain, self.fit(it, target))),
            Meaning::Unknown if is_plausible() => Some((Possible, self.fit(it, target))),
            _ => None,
        }
    }

    /// One arm of a `match` with no catch-all. All its arms share a place, so they make one site.
    fn arm(&mut self, id: RefId, enumeration: Def, added: Option<Name>) -> SiteMatch {
        let it = &self.code[id];
        let variant = self.inference.meaning(id).def()?;
        let is_added = |other: &Ref| {
            matches!(other.op, Op::Arm | Op::NestedArm)
                && other.place() == it.place()
                && Some(other.name) == added
        };
        (self.resolver.parent(variant) == Some(enumeration)).then(|| {
            let fit = if self.code.refs.iter().any(is_added) { Fit::New } else { Fit::Old };
            (if it.op == Op::Arm { Certain } else { Possible }, fit)
        })
    }

    fn literal(&mut self, id: RefId, built: Def, added: &str) -> SiteMatch {
        let it = &self.code[id];
        let is_added = |other: &Ref| {
            other.op == Op::Member && other.input == Some(id) && other.name == Name::of(added)
        };
        let rest = self.code.refs[id.index()..].iter().take_while(|other| other.item >= it.item);
        self.builds(id, built).then(|| match added.parse::<u8>() {
            Ok(position) if it.arity > position => (Certain, Fit::New),
            Err(_) if rest.clone().any(is_added) => (Certain, Fit::New),
            _ => (Certain, Fit::Old),
        })
    }

    /// It builds or matches a struct or a variant, listing every field.
    fn builds(&mut self, id: RefId, built: Def) -> bool {
        let op = self.code[id].op;
        // A tree that has given a unit struct fields no longer knows its name as a value.
        let is_unit = |this: &mut Self| {
            this.inference
                .binding_in(id, Namespace::Type)
                .is_some_and(|it| it.res.def() == Some(built))
        };
        matches!(op, Op::ClosedLiteral | Op::Call | Op::Segment(Namespace::Value))
            && (self.inference.built(id) == Some(built) || op != Op::ClosedLiteral && is_unit(self))
    }

    /// Code that may need a lost implementation: certainly where it calls one of its methods.
    fn reliance(&mut self, id: RefId, owner: Def, label: &str) -> SiteMatch {
        let it = &self.code[id];
        if it.op != Op::Import && self.resolver.members_of_impl(label).contains(&it.name) {
            let is_on_owner =
                it.input.is_some_and(|input| self.inference.type_of(input).def() == Some(owner));
            // Of a generic trait, such as `From`, the call may use another implementation.
            let certainty = if is_on_owner && !label.contains('<') { Certain } else { Possible };
            return (is_on_owner || self.resolver.kind(owner) == ItemKind::Trait)
                .then_some((certainty, Fit::Unclear));
        }
        let is_path = !matches!(it.op, Op::Import | Op::Method | Op::Field | Op::Member);
        let certainty = if self.is_derived_over(it, label) { Certain } else { Possible };
        (is_path && self.inference.meaning(id).def() == Some(owner))
            .then_some((certainty, Fit::Unclear))
    }

    /// It is the whole type of a field, and a standard derive asks the trait of every field.
    fn is_derived_over(&self, it: &Ref, label: &str) -> bool {
        let outline = &self.summary.outline;
        let field = &outline[it.item];
        let mut holders = outline.ancestors(field.parent).take(2);
        field.kind == ItemKind::Field
            && field.ty.name() == Some(it.name)
            && !field.signature().contains(['&', '*'])
            && is_standard_derive(Name::of(label))
            && holders.any(|holder| outline[holder].trait_labels.iter().any(|it| **it == *label))
    }

    /// The blocks that implement a changed trait.
    fn in_impls(&self, change: usize, target: &Target<'_>) -> Vec<Site> {
        let (implemented, name) = match &target.change.kind {
            ChangeKind::NewRequiredItem { name } => (target.def, Name::of(name)),
            _ => {
                (target.owner.filter(|&it| self.resolver.kind(it) == ItemKind::Trait), target.name)
            }
        };
        let outline = &self.summary.outline;
        let implements = |&id: &ItemId| {
            let block = Def { mount: self.mount, item: Some(id) };
            outline[id].kind == ItemKind::Impl
                && self.resolver.header(block).implemented.as_ref().and_then(Type::def)
                    == implemented
        };
        let site = |block: ItemId| {
            let member = outline.children(Some(block)).find(|&it| outline[it].name == name);
            let (item, fit) = match target.change.kind {
                ChangeKind::NewRequiredItem { .. } => {
                    (block, member.map_or(Fit::Old, |_| Fit::New))
                }
                ChangeKind::Signature { arity } => {
                    (member?, by_arity(arity, outline[member?].arity))
                }
                _ => (member?, Fit::Old),
            };
            let place = self.summary.detail(item).name;
            let renamed = replacement(target).and_then(|it| it.rsplit("::").next());
            Some(Site {
                fix: renamed.map(|it| (place, it.to_owned())),
                ..self.site(change, item, place, (Certain, fit))
            })
        };
        outline
            .ids()
            .take_while(|_| implemented.is_some())
            .filter(implements)
            .filter_map(site)
            .collect()
    }

    fn fit(&self, it: &Ref, target: &Target<'_>) -> Fit {
        match target.change.kind {
            ChangeKind::Signature { arity }
                if matches!(it.op, Op::Call | Op::Method) && it.arity != u8::MAX =>
            {
                by_arity(arity, it.arity)
            }
            ChangeKind::Signature { .. } => Fit::Unclear,
            _ => Fit::Old,
        }
    }

    /// An item that became private is still seen from inside its module.
    fn still_sees(&self, item: ItemId, target: &Target<'_>) -> bool {
        let is_closed = matches!(target.change.kind, ChangeKind::Removed { replacement: None })
            && target
                .change
                .after
                .as_ref()
                .is_some_and(|it| !it.starts_with("pub") && !it.contains("] pub"));
        let home = target
            .def
            .filter(|_| is_closed)
            .and_then(|it| self.resolver.parent(it))
            .map(|it| self.resolver.module(it));
        home.is_some_and(|home| {
            self.resolver
                .ancestors(Def { mount: self.mount, item: Some(item) })
                .any(|it| it == home)
        })
    }

    /// The edit that follows a rename, or a move within the crate where the path is spelled in full.
    fn fix(&mut self, id: RefId, target: &Target<'_>) -> Option<(Place, String)> {
        let it = &self.code[id];
        let new: Vec<&str> = replacement(target)?.split("::").collect();
        let is_beside = |path: &String| {
            path.rsplit_once("::").map(|it| it.0)
                == replacement(target).and_then(|it| it.rsplit_once("::")).map(|it| it.0)
        };
        if target.change.paths.iter().any(is_beside) && Name::of(new.last()?) != it.name {
            // In `Page { size }`, the one word is both the field and a variable.
            let is_shorthand = it.op == Op::Member && it.arity == 1;
            let suffix =
                if is_shorthand { format!(": {}", target.change.name()) } else { String::new() };
            return (it.name == target.name)
                .then(|| (it.place(), format!("{}{suffix}", new[new.len() - 1])));
        }
        let mut chain: Vec<RefId> =
            std::iter::successors(Some(id), |&it| self.code[it].input).collect();
        chain.reverse();
        let starts_at_root = chain.len() > 1
            && self.inference.meaning(chain[0]).def()
                == target.krate.and_then(|it| self.resolver.root(it));
        let segments: Vec<&Ref> = chain.iter().map(|&it| &self.code[it]).collect();
        let touch = |pair: &[&Ref]| {
            pair[0].line == pair[1].line
                && u32::from(pair[0].column) + u32::from(pair[0].len) + 2
                    == u32::from(pair[1].column)
        };
        // What stands before a `{` is shared with other imports, and must stay.
        let kept = segments.windows(2).rposition(|pair| !touch(pair)).map_or(1, |at| at + 1);
        let fits = kept < new.len()
            && segments[1..kept]
                .iter()
                .map(|it| it.name)
                .eq(new[1..kept].iter().map(|it| Name::of(it)));
        let is_same_crate = target.change.path().split("::").next() == new.first().copied();
        let first = segments.get(kept).filter(|_| starts_at_root && fits && is_same_crate)?.place();
        Some((
            Place { len: it.place().column + it.place().len - first.column, ..first },
            new[kept..].join("::"),
        ))
    }

    fn site(
        &self,
        change: usize,
        item: ItemId,
        place: Place,
        (certainty, fit): (Certainty, Fit),
    ) -> Site {
        let outline = &self.summary.outline;
        let unit = outline.ancestors(Some(item)).find(|&it| outline[it].kind.is_unit());
        Site {
            change,
            file: self.resolver.modules[self.mount].file,
            unit,
            place,
            certainty,
            fit,
            is_in_doctest: outline[item].flags.contains(Flags::DOCTEST),
            fix: None,
        }
    }
}

fn by_arity(new: Option<u8>, given: u8) -> Fit {
    new.map_or(Fit::Unclear, |new| if new == given { Fit::New } else { Fit::Old })
}

fn replacement<'a>(target: &Target<'a>) -> Option<&'a str> {
    match &target.change.kind {
        ChangeKind::Removed { replacement } => replacement.as_deref(),
        _ => None,
    }
}
