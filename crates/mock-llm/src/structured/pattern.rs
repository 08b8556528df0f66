//! Makes up a string that a regular expression matches.

use regex_syntax::hir::{Class, Hir, HirKind};

/// The most work for one string, in parts of the pattern visited and bytes written.
const BUDGET: usize = 100_000;
const LONGEST_PATTERN: usize = 4096;

/// Returns a short match of at least `least` characters, as far as the pattern can grow.
/// A pattern that cannot be read, such as one that looks ahead, gives none.
pub(super) fn sample(pattern: &str, least: usize) -> Option<String> {
    if pattern.len() > LONGEST_PATTERN {
        return None;
    }
    let pattern = regex_syntax::parse(pattern).ok()?;
    let longer_by = |missing| {
        let mut writer = SampleWriter {
            text: String::new(),
            missing,
            budget: BUDGET,
        };
        writer.write(&pattern).map(|()| writer.text)
    };
    let shortest = longer_by(0)?;
    longer_by(least.max(1).saturating_sub(shortest.chars().count()))
}

struct SampleWriter {
    text: String,
    /// How many characters are still to be added by repeating more often than is required.
    missing: usize,
    budget: usize,
}

impl SampleWriter {
    fn write(&mut self, pattern: &Hir) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        match pattern.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => {
                self.budget = self.budget.checked_sub(literal.0.len())?;
                self.text.push_str(str::from_utf8(&literal.0).ok()?);
            }
            HirKind::Class(class) => self.text.push(member(class)?),
            HirKind::Capture(group) => self.write(&group.sub)?,
            HirKind::Alternation(choices) => self.write(choices.first()?)?,
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.write(part))?,
            HirKind::Repetition(repetition) => {
                let mut count = 0;
                while count < repetition.min {
                    self.write(&repetition.sub)?;
                    count += 1;
                }
                while self.missing > 0 && repetition.max.is_none_or(|max| count < max) {
                    let (start, missing) = (self.text.len(), std::mem::take(&mut self.missing));
                    self.write(&repetition.sub)?;
                    self.missing = missing.saturating_sub(self.text[start..].chars().count());
                    count += 1;
                }
            }
        }
        Some(())
    }
}

/// Returns a character of the class, and a readable one if it has any.
fn member(class: &Class) -> Option<char> {
    let class = match class {
        Class::Unicode(class) => class,
        Class::Bytes(class) => &class.to_unicode_class()?,
    };
    let has = |wanted: &char| {
        let mut ranges = class.iter().take_while(|range| range.start() <= *wanted);
        ranges.any(|range| *wanted <= range.end())
    };
    let mut readable = ['a', 'A', '1'].into_iter().chain(' '..='~');
    (readable.find(has)).or_else(|| Some(class.ranges().first()?.start()))
}
