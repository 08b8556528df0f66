//! Expands a suite's matrix into the variants that each case runs in.

use a2alab_wire::a2a::{A2aVariant, Binding, Version};

use crate::file::Matrix;

pub(crate) const MAX_VARIANTS: usize = 1000;

/// One combination of the values in a suite's matrix.
#[derive(Clone, Default)]
pub struct MatrixVariant {
    pub(crate) version: Option<Version>,
    pub(crate) binding: Option<Binding>,
    pub(crate) vars: Vec<(String, String)>,
}

impl MatrixVariant {
    /// Names the variant for reports. Returns `None` if the suite has no matrix.
    pub(crate) fn label(&self) -> Option<String> {
        let mut words = Vec::new();
        if let Some(version) = self.version {
            words.push(version.to_string());
        }
        if let Some(binding) = self.binding {
            words.push(binding.to_string());
        }
        for (name, value) in &self.vars {
            words.push(format!("{name}={value}"));
        }
        (!words.is_empty()).then(|| words.join(", "))
    }

    /// Returns the name of a case, followed by this variant if it has a label.
    pub(crate) fn title(&self, name: &str) -> String {
        match self.label() {
            Some(label) => format!("{name} [{label}]"),
            None => name.to_owned(),
        }
    }

    /// Returns false for a binding that the variant's version of A2A does not have.
    fn is_possible(&self) -> bool {
        match (self.version, self.binding) {
            (Some(version), Some(binding)) => A2aVariant { version, binding }.is_spoken(),
            _ => true,
        }
    }
}

/// Returns whether `title` is that of the case `name`, in any variant or in none.
pub(crate) fn is_title_of(title: &str, name: &str) -> bool {
    let variant = title.strip_prefix(name);
    variant.is_some_and(|variant| variant.is_empty() || variant.starts_with(" ["))
}

/// Lists the possible combinations. A matrix that is too large is cut off just past the limit.
pub(crate) fn expand(matrix: &Matrix) -> Vec<MatrixVariant> {
    let mut variants = vec![MatrixVariant::default()];
    variants = multiply(variants, &matrix.versions, |variant, version| {
        variant.version = Some(*version);
    });
    variants = multiply(variants, &matrix.bindings, |variant, binding| {
        variant.binding = Some(*binding);
    });
    for (name, values) in &matrix.vars {
        variants = multiply(variants, values, |variant, value| {
            variant.vars.push((name.clone(), value.clone()));
        });
    }
    variants.retain(MatrixVariant::is_possible);
    variants
}

/// Copies each variant once for each of `values`. With no values, the variants stay as they are.
fn multiply<T>(
    variants: Vec<MatrixVariant>,
    values: &[T],
    set: impl Fn(&mut MatrixVariant, &T),
) -> Vec<MatrixVariant> {
    if values.is_empty() {
        return variants;
    }
    let mut product = Vec::new();
    for variant in &variants {
        for value in values {
            if product.len() > MAX_VARIANTS {
                return product;
            }
            let mut copy = variant.clone();
            set(&mut copy, value);
            product.push(copy);
        }
    }
    product
}
