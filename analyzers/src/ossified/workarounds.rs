//! The marks that code leaves when it goes around a module instead of changing it.

use keelson_index::{
    Declared, File, FileId, Flags, Item, ItemId, ItemKind, Name, Summary, TermKind, Uses,
    Visibility, WorkaroundComment,
};
use keelson_model::Location;

use crate::{Context, View, split_brain};

/// What is added to a name to make a second version of it, besides `v2`, `v3` and so on.
const SUFFIXES: &[&str] =
    &["alt", "compat", "ex", "fixed", "hack", "patched", "shim", "workaround"];
/// What a wrapper's name may add to that of the type in it.
const WRAPPER_WORDS: &[&str] = &["Adapter", "Compat", "Ext", "Shim", "Wrapper"];

pub(super) struct Workaround {
    pub(super) kind: Kind,
    /// What it goes around.
    pub(super) module: FileId,
    /// Where it stands.
    pub(super) file: FileId,
    pub(super) location: Location,
    /// The line of the module's item that it goes around, from 1.
    pub(super) original: Option<u32>,
    /// Sound layering seldom leaves one like it. A wrapper or a trait with a name of its own may
    /// well have a purpose of its own.
    pub(super) is_telling: bool,
}

/// The most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Comment,
    Fork,
    Variant,
    Twin,
    Wrapper,
    Extension,
    WrappingFunction,
}

impl Kind {
    pub(super) fn noun(self) -> &'static str {
        match self {
            Kind::Comment => "comment",
            Kind::Fork => "forked module",
            Kind::Variant => "renamed variant",
            Kind::Twin => "duplicated function",
            Kind::Wrapper => "wrapper",
            Kind::Extension => "extension trait",
            Kind::WrappingFunction => "wrapping function",
        }
    }
}

/// Whatever in the view's product code goes around one of `modules`, which are sorted.
pub(super) fn find(cx: &Context<'_>, uses: &Uses<'_>, modules: &[FileId]) -> Vec<Workaround> {
    let mut search = Search { view: cx.view, uses, modules, found: Vec::new() };
    for id in cx.view.product_files() {
        let file = &cx.view.files()[id];
        let Some(summary) = file.summary() else { continue };
        let user = User { id, file, summary };
        for complaint in &summary.workarounds {
            search.comment(user, complaint);
        }
        for item in summary.units().filter(|&it| !summary.outline[it].flags.contains(Flags::TEST)) {
            _ = search.variant(user, item).or_else(|| match summary.outline[item].kind {
                ItemKind::Struct => search.wrapper(user, item),
                ItemKind::Trait => search.extension(user, item),
                ItemKind::Function => search.wrapping_function(user, item),
                _ => None,
            });
        }
    }
    for twins in split_brain::confident_groups(cx, modules) {
        search.twins(&twins);
    }
    search.found
}

struct Search<'a> {
    view: &'a View<'a>,
    uses: &'a Uses<'a>,
    modules: &'a [FileId],
    found: Vec<Workaround>,
}

#[derive(Clone, Copy)]
struct User<'a> {
    id: FileId,
    file: &'a File,
    summary: &'a Summary,
}

impl Search<'_> {
    /// `// Workaround: Page::read cannot skip the header.`
    fn comment(&mut self, user: User<'_>, complaint: &WorkaroundComment) -> Option<()> {
        let unit = user.summary.unit_at(complaint.place.line);
        if unit.is_some_and(|it| user.summary.outline[it].flags.contains(Flags::TEST)) {
            return None;
        }
        let meaning = |name: &Name| self.uses.meaning_in(user.id, *name);
        let named = complaint.names.iter().filter_map(meaning);
        let target = named.filter(|it| it.file != user.id).min_by_key(|it| it.item.is_none())?;
        let location = View::locate(user.file, complaint.place);
        self.add(Kind::Comment, user.id, location, target)
    }

    /// `read_page_v2`, `PageV2` or `mod page_compat`, away from the original.
    fn variant(&mut self, user: User<'_>, id: ItemId) -> Option<()> {
        let item = Some(&user.summary.outline[id]).filter(|it| it.kind.is_named())?;
        let original = Name::of(original_name(&item.text)?);
        let target = self.namesake(user, original);
        let target = target.or_else(|| self.uses.sole_declaration(original))?;
        // Methods have short, common names, which a free function shares by chance.
        self.item(target).is_none_or(|it| is_method(it) == is_method(item)).then_some(())?;
        let kind = if item.kind == ItemKind::Module { Kind::Fork } else { Kind::Variant };
        self.add(kind, user.id, View::locate_item(user.file, id), target)
    }

    /// A struct that holds a type, and is named after it or offers its methods again.
    fn wrapper(&mut self, user: User<'_>, id: ItemId) -> Option<()> {
        let outline = &user.summary.outline;
        let fields: Vec<_> = outline.children(Some(id)).collect();
        let name = &*outline[id].text;
        let inner_name = WRAPPER_WORDS.iter().find_map(|word| name.strip_suffix(word));
        if fields.len() > 1 && inner_name.is_none() {
            return None;
        }
        let is_wrapped = |held: &Declared| {
            let Some(inner) = self.item(*held) else { return false };
            let Some(home) = self.view.files()[held.file].summary() else { return false };
            let theirs: Vec<_> = inherent_methods(home, inner.name).map(|it| it.name).collect();
            let repeated = inherent_methods(user.summary, outline[id].name).map(|it| it.name);
            let derefs = |it: ItemId| {
                outline.implemented_trait(it) == Some(Name::of("Deref"))
                    && outline[it]
                        .parent
                        .is_some_and(|block| outline[block].name == outline[id].name)
            };
            let likeness = repeated.filter(|it| theirs.contains(it)).count()
                + usize::from(name.ends_with(&*inner.text))
                + usize::from(outline.ids().any(derefs));
            inner_name == Some(&*inner.text) || fields.len() == 1 && likeness >= 2
        };
        let mut held = fields.iter().filter_map(|&field| self.uses.type_of(user.id, field));
        let target = held.find(is_wrapped).filter(|&it| self.is_watched(it))?;
        let methods = inherent_methods(user.summary, outline[id].name);
        self.could_fold(user, id, methods, target).then_some(())?;
        self.add(Kind::Wrapper, user.id, View::locate_item(user.file, id), target)
    }

    /// `open_page_with_retry`, which calls `open_page`, is named after it and returns what it does.
    fn wrapping_function(&mut self, user: User<'_>, id: ItemId) -> Option<()> {
        let (item, print) =
            (&user.summary.outline[id], user.summary.detail(id).fingerprint.as_ref()?);
        let is_namesake = |name: &Name| {
            let called = user.summary.vocabulary.text(*name);
            // One word, such as `parse`, is in many names by chance.
            called.contains('_') && *name != item.name && item.text.contains(called)
        };
        let called = print.terms_of(TermKind::Callee).iter().map(|it| it.name).find(is_namesake)?;
        let target = self.namesake(user, called).filter(|&it| self.is_watched(it))?;
        let original = self.view.files()[target.file].summary()?.detail(target.item?);
        let results = original.fingerprint.as_ref()?.terms_of(TermKind::Output);
        let is_stand_in = results.iter().all(|it| print.has(it.kind, it.name));
        (is_stand_in && self.could_fold(user, id, [item].into_iter(), target)).then_some(())?;
        self.add(Kind::WrappingFunction, user.id, View::locate_item(user.file, id), target)
    }

    /// A trait that exists to give one type more methods.
    fn extension(&mut self, user: User<'_>, id: ItemId) -> Option<()> {
        let outline = &user.summary.outline;
        let implements = |&it: &ItemId| outline.implemented_trait(it) == Some(outline[id].name);
        let block = outline[outline.ids().find(implements)?].parent?;
        let target = self.uses.subject_of(user.id, block).filter(|&it| self.is_watched(it))?;
        (self.uses.implementations(user.id, id) == 1).then_some(())?;
        // In the type's own crate, a private trait only lets a helper be called with a dot.
        let is_helper = outline[id].visibility == Visibility::Private
            && self.package(user.id) == self.package(target.file);
        let methods = outline.children(Some(id)).map(|it| &outline[it]);
        (!is_helper && self.could_fold(user, id, methods, target)).then_some(())?;
        self.add(Kind::Extension, user.id, View::locate_item(user.file, id), target)
    }

    /// Methods that take or give the types of a later crate could not stand in the module. They
    /// are a layer on it, whatever its authors dare.
    fn could_fold<'m>(
        &self,
        user: User<'_>,
        owner: ItemId,
        methods: impl Iterator<Item = &'m Item>,
        target: Declared,
    ) -> bool {
        let Some(package) = self.package(target.file) else { return true };
        let reached = self.view.tree.graph().reach(package);
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let words = methods.flat_map(|it| it.signature().split(move |c| !is_in_word(c)));
        let types = words.filter(|it| it.starts_with(char::is_uppercase)).map(Name::of);
        let types = types.filter(|&name| name != user.summary.outline[owner].name);
        let mut homes = types.filter_map(|name| self.package(self.namesake(user, name)?.file));
        homes.all(|home| reached[home])
    }

    /// Functions only: types with the same fields are mostly mirrors, kept apart on purpose.
    fn twins(&mut self, twins: &[(FileId, ItemId)]) {
        for &(file, item) in twins {
            let target = Declared { file, item: Some(item) };
            let is_function = self.item(target).is_some_and(|it| it.kind == ItemKind::Function);
            if !is_function || !self.is_watched(target) {
                continue;
            }
            let downstream = self.uses.dependents_of(file, twins.iter().map(|it| it.0));
            for &(user, copy) in twins.iter().filter(|it| downstream.contains(&it.0)) {
                // Two types with like methods stand side by side: neither goes around the other.
                let has_self = |it| self.item(it).is_some_and(is_method);
                if has_self(target) && has_self(Declared { file: user, item: Some(copy) }) {
                    continue;
                }
                let location = View::locate_item(&self.view.files()[user], copy);
                self.add(Kind::Twin, user, location, target);
            }
        }
    }

    fn add(&mut self, kind: Kind, file: FileId, place: Location, target: Declared) -> Option<()> {
        (self.is_watched(target) && file != target.file).then_some(())?;
        let name = self.item(target).map_or("the module".to_owned(), |it| format!("`{}`", it.text));
        let label = match kind {
            Kind::Comment => format!("says that it works around {name}"),
            Kind::Fork | Kind::Variant => format!("another version of {name}"),
            Kind::Twin => format!("duplicates {name}"),
            Kind::Wrapper | Kind::WrappingFunction => format!("wraps {name}"),
            Kind::Extension => format!("adds methods to {name}"),
        };
        let is_namesake = (place.symbol.as_ref().zip(self.item(target)))
            .is_some_and(|(name, item)| name.contains(&*item.text));
        let is_telling = kind < Kind::Wrapper || is_namesake && kind != Kind::WrappingFunction;
        let location = place.labelled(label);
        let home = &self.view.files()[target.file];
        let original = target.item.map(|item| View::locate_item(home, item).line);
        self.found.push(Workaround {
            kind,
            module: target.file,
            file,
            location,
            original,
            is_telling,
        });
        Some(())
    }

    /// The item or module that the file knows by `name`, and not the owner of such a member.
    fn namesake(&self, user: User<'_>, name: Name) -> Option<Declared> {
        let meaning = self.uses.meaning_in(user.id, name);
        meaning.filter(|&it| self.item(it).is_none_or(|item| item.name == name))
    }

    fn package(&self, file: FileId) -> Option<usize> {
        self.view.tree.graph().package_of(&self.view.files()[file].path)
    }

    fn is_watched(&self, target: Declared) -> bool {
        self.modules.binary_search(&target.file).is_ok()
    }

    fn item(&self, declared: Declared) -> Option<&Item> {
        Some(&self.view.files()[declared.file].summary()?.outline[declared.item?])
    }
}

/// `read_page` for `read_page_v2`, and `Page` for `PageCompat`.
fn original_name(name: &str) -> Option<&str> {
    let (original, suffix) = name.rsplit_once('_').or_else(|| {
        let hump = name.rfind(|c: char| c.is_ascii_uppercase())?;
        Some(name.split_at(hump))
    })?;
    let is_version = matches!(suffix.as_bytes(), [b'v' | b'V', b'2'..=b'9']);
    let is_suffix = is_version || SUFFIXES.iter().any(|it| it.eq_ignore_ascii_case(suffix));
    (is_suffix && !original.is_empty()).then_some(original)
}

/// The methods that a file gives a type, apart from any trait's.
fn inherent_methods(summary: &Summary, owner: Name) -> impl Iterator<Item = &Item> {
    let outline = &summary.outline;
    let is_inherent = move |&id: &ItemId| {
        is_method(&outline[id])
            && outline[id].parent.is_some_and(|block| outline[block].name == owner)
            && outline.implemented_trait(id).is_none()
    };
    outline.ids().filter(is_inherent).map(|id| &outline[id])
}

fn is_method(item: &Item) -> bool {
    item.flags.contains(Flags::HAS_SELF)
}
