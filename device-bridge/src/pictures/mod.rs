//! Pictures, for the kinds that have them: making one with [`ffmpeg`], and passing it on in parts.

mod cache;
pub mod ffmpeg;

pub use self::cache::PictureCache;

pub const JPEG: &str = "image/jpeg";
