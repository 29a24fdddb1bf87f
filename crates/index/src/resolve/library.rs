//! What the standard library's pointers, containers and iterators do with the type that they hold.

use super::{Type, types::SLICE};
use crate::Name;

/// An `Option`, a `Result` or an iterator, where syntax does not tell which.
const WRAPPER: Name = Name::known("{wrapper}");
/// What locking gives: a `Result` of a guard from the standard locks, and the guard from others.
const GUARD: Name = Name::known("{guard}");

/// Whether `name` is among some words, which are hashed at compile time.
macro_rules! among {
    ($name:expr, $($word:ident)+) => {
        const { [$(Name::known(stringify!($word))),+] }.contains(&$name)
    };
}

pub(super) fn wrap(ty: Type) -> Type {
    Type::Foreign(WRAPPER, [ty].into())
}

/// What a foreign type dereferences to. An unfamiliar generic one might lead anywhere.
pub(super) fn pointee(ty: &Type) -> Option<Type> {
    let Type::Foreign(name, arguments) = ty else { return None };
    if is_pointer(*name) || *name == GUARD {
        return Some(ty.argument(0));
    }
    let is_familiar = is_wrapper(*name) || is_sequence(*name) || is_map(*name) || is_cell(*name);
    (!is_familiar && !arguments.is_empty()).then_some(Type::Unknown)
}

/// What `?` gives.
pub(super) fn unwrapped(ty: &Type) -> Type {
    match ty {
        Type::Foreign(name, _) if is_wrapper(*name) => ty.argument(0),
        _ => Type::Unknown,
    }
}

/// What iteration gives.
pub(super) fn element(ty: &Type) -> Option<Type> {
    match ty {
        Type::Foreign(name, _) if is_wrapper(*name) || is_sequence(*name) => Some(ty.argument(0)),
        Type::Foreign(name, _) if is_map(*name) => {
            Some(Type::Tuple([ty.argument(0), ty.argument(1)].into()))
        }
        Type::Bounded(bounds) => bounds.iter().find_map(element),
        _ => None,
    }
}

/// What `Type::function(..)` returns, going by the standard traits and by convention.
pub(super) fn constructed(ty: &Type, function: Name) -> Type {
    let is_familiar =
        |name: Name| is_sequence(name) || is_map(name) || among!(name, String PathBuf Path);
    match ty {
        _ if among!(function, default from from_iter clone) => ty.clone(),
        Type::Own(..) if among!(function, try_from from_str) => wrap(ty.clone()),
        Type::Foreign(name, _) if is_familiar(*name) && among!(function, new with_capacity) => {
            ty.clone()
        }
        _ => Type::Unknown,
    }
}

/// What a method that the repository does not declare returns.
pub(super) fn returned(receiver: &Type, method: Name) -> Option<Type> {
    let plain = |name| Some(Type::Foreign(Name::of(name), [].into()));
    let held = || receiver.argument(0);
    match receiver {
        _ if among!(method, clone to_owned) => Some(receiver.clone()),
        _ if among!(method, to_string) => plain("String"),
        Type::Foreign(name, _) if is_pointer(*name) => {
            among!(method, as_ref as_mut deref deref_mut into_owned to_mut).then(held)
        }
        Type::Foreign(name, _) if is_cell(*name) => match () {
            _ if among!(method, borrow borrow_mut get_or_init replace take) => Some(held()),
            _ if among!(method, lock read write) => Some(Type::Foreign(GUARD, [held()].into())),
            _ => None,
        },
        Type::Foreign(name, _) if is_map(*name) => match () {
            _ if among!(method, get get_mut remove insert values values_mut into_values entry) => {
                Some(wrap(receiver.argument(1)))
            }
            _ if among!(method, keys into_keys) => Some(wrap(held())),
            _ => iterated(element(receiver)?, method),
        },
        Type::Foreign(name, _) if among!(*name, str String) => {
            among!(method, as_str trim trim_start trim_end to_lowercase to_uppercase replace)
                .then(|| plain("str"))?
        }
        Type::Foreign(name, _) if is_wrapper(*name) && opens(method) => Some(held()),
        Type::Foreign(GUARD, _) => opens(method).then(held),
        Type::Bounded(bounds) => bounds.iter().find_map(|bound| match bound {
            Type::Foreign(name, _) if among!(*name, AsRef AsMut Into Borrow) => {
                among!(method, as_ref as_mut into borrow).then(|| bound.argument(0))
            }
            _ => iterated(element(bound)?, method),
        }),
        _ => iterated(element(receiver)?, method),
    }
}

/// What a method of a container or an iterator of `element` returns.
pub(super) fn iterated(element: Type, method: Name) -> Option<Type> {
    if among!(method, enumerate) {
        return Some(wrap(Type::Tuple(
            [Type::Foreign(Name::known("usize"), [].into()), element].into(),
        )));
    }
    if among!(method, zip) {
        return Some(wrap(Type::Tuple([element, Type::Unknown].into())));
    }
    let keeps = among!(method,
        as_deref as_deref_mut as_mut as_mut_slice as_ref as_slice back by_ref chain cloned context copied
        drain filter find first first_mut front fuse get get_mut inspect inspect_err into_iter iter iter_mut
        last last_mut map_err max max_by max_by_key min min_by min_by_key next next_back nth ok ok_or
        ok_or_else or or_else peek peekable pop pop_back pop_front rev skip skip_while step_by take
        take_while to_vec with_context);
    keeps.then(|| wrap(element))
}

/// The methods and functions that an implementation of a standard trait brings.
pub(crate) fn methods_of_standard_trait(name: &str) -> &'static [&'static str] {
    match name {
        "Clone" => &["clone", "clone_from", "to_owned"],
        "Default" => &["default"],
        "Display" => &["to_string"],
        "From" => &["from"],
        "FromIterator" => &["from_iter"],
        "FromStr" => &["from_str"],
        "TryFrom" => &["try_from"],
        "PartialEq" => &["eq", "ne"],
        "PartialOrd" => &["partial_cmp"],
        "Ord" => &["cmp", "max", "min"],
        "Hash" => &["hash"],
        "AsRef" => &["as_ref"],
        "IntoIterator" => &["into_iter"],
        "Iterator" => &["next", "map", "filter", "collect", "count"],
        _ => &[],
    }
}

/// Whether a standard trait's method can be called through the prelude alone.
pub(crate) fn needs_no_import(name: &str, method: &str) -> bool {
    (name, method) == ("Display", "to_string")
        || among!(Name::of(name),
            AsMut AsRef Clone Default DoubleEndedIterator ExactSizeIterator Extend From FromIterator Into
            IntoIterator Iterator Ord PartialEq PartialOrd ToOwned ToString TryFrom TryInto)
}

/// The modules of the standard library that have a type of the same name as another does.
pub(crate) fn is_standard_module(name: Name) -> bool {
    among!(name, atomic cmp error fmt io iter mpsc ops rc result slice sync thread vec)
}

fn opens(method: Name) -> bool {
    among!(method, unwrap expect unwrap_or unwrap_or_else unwrap_or_default or_default or_insert or_insert_with get_or_insert_with)
}

fn is_pointer(name: Name) -> bool {
    among!(name, Box Arc Rc Pin Cow Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard Lazy LazyLock LazyCell ManuallyDrop Deref DerefMut)
}

fn is_wrapper(name: Name) -> bool {
    name == WRAPPER || among!(name, Option Result)
}

fn is_sequence(name: Name) -> bool {
    name == SLICE
        || among!(name, Vec VecDeque BinaryHeap HashSet BTreeSet FxHashSet IndexSet Iterator IntoIterator DoubleEndedIterator ExactSizeIterator)
}

fn is_map(name: Name) -> bool {
    among!(name, HashMap BTreeMap FxHashMap IndexMap)
}

fn is_cell(name: Name) -> bool {
    among!(name, RefCell Cell OnceCell OnceLock Mutex RwLock)
}

/// The methods of a standard trait outside the prelude that little else has.
pub(crate) fn methods_needing_import(name: Name) -> Vec<Name> {
    let methods: &[&str] = match () {
        _ if among!(name, Write) => &["write_all", "write_str", "write_char", "write_fmt", "flush"],
        _ if among!(name, Read) => &["read_exact", "read_to_end", "read_to_string"],
        _ if among!(name, BufRead) => &["fill_buf", "read_until"],
        _ if among!(name, Seek) => &["seek", "rewind", "stream_position"],
        _ if among!(name, FromStr) => &["from_str"],
        _ => &[],
    };
    methods.iter().map(|it| Name::of(it)).collect()
}
