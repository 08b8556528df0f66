//! The end of a stream that every fix recommends.

/// Adds to a fix how the stream should end. ADK reads only the last chunk, and Strands puts a line
/// break after each, so only a closing replacement gives both the answer as it was written.
macro_rules! then_the_whole_text {
    ($fix:literal) => {
        concat!(
            $fix,
            "; then send the whole text under the same artifactId, ",
            "with `append: false` and `lastChunk: true`"
        )
    };
}
pub(crate) use then_the_whole_text;
