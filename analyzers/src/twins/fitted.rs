//! Written by `cargo bench --bench bench -- fit`. See `tests/labels`.

use super::measures::Measures;

pub(crate) const FUNCTION_SCORE: Measures = Measures {
    constant: -1.35,
    body: 0.47,
    same_body: 1.20,
    rare_runs: 0.21,
    shared_terms: 0.79,
    literals: 0.95,
    calls: 0.53,
    inner_words: 0.81,
    operators: 0.60,
    inputs: 0.57,
    outputs: 0.20,
    names: 0.25,
    shared_words: 1.16,
    other_words: -0.46,
    other_docs: -0.63,
    other_fields: -1.02,
    other_terms: -0.94,
    other_owners: -1.28,
    rare_signature: -0.58,
    trait_methods: -0.58,
    logic: 0.55,
    short: -0.28,
    long: 0.69,
    uneven: -0.17,
    both_conditional: -0.28,
    both_visible: -0.82,
    same_package: -0.94,
    same_folder: -0.60,
    same_file: -1.06,
    near: -1.27,
    near_siblings: -1.77,
    ..Measures::NONE
};

pub(crate) const FUNCTION_WORTH: Measures = Measures {
    constant: -1.56,
    body: 1.16,
    shared_terms: -0.35,
    outputs: 0.26,
    same_name: 0.09,
    extra_words: -0.16,
    other_words: -0.32,
    uneven: -0.48,
    same_package: 0.75,
    same_file: -0.19,
    score: 0.44,
    more_twins: 0.56,
    few_lines: -0.91,
    copied_length: 0.81,
    shared_constants: 0.50,
    both_free: -0.21,
    conditional: -0.62,
    auxiliary: -1.42,
    other_inputs: -0.63,
    same_module_name: -0.54,
    parallel_files: -0.89,
    repetitive_base: 0.72,
    ..Measures::NONE
};

pub(crate) const TYPE_SCORE: Measures = Measures {
    constant: -5.65,
    body: 1.19,
    overlap: 1.02,
    types: 0.89,
    inner_words: 1.04,
    shared_members: 1.48,
    same_members: 1.09,
    same_name: 0.76,
    shared_words: 1.12,
    extra_words: -1.04,
    docs: 0.71,
    both_visible: -1.06,
    same_file: -1.07,
    near_siblings: -1.49,
    ..Measures::NONE
};

pub(crate) const TYPE_WORTH: Measures = Measures {
    constant: -0.94,
    same_body: 0.25,
    shared_members: -0.23,
    same_name: 0.42,
    same_package: -0.02,
    same_folder: 0.48,
    score: 0.19,
    more_twins: 0.40,
    enums: -0.54,
    conditional: -0.30,
    auxiliary: -0.13,
    parallel_files: -0.21,
    repetitive_base: 0.06,
    ..Measures::NONE
};
