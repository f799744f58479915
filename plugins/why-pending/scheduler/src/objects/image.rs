//! Container images, which matter to scoring only by whether a node has them.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use serde::{Deserialize, Deserializer};

/// Stands for an image's name. Each node lists up to a hundred, so the text is not kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Image(u64);

impl Image {
    fn named(name: &str) -> Self {
        Self(FixedState::default().hash_one(name))
    }
}

/// As a pod names it, where no tag means `latest`.
impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Text(name) = Text::deserialize(from)?;
        Ok(match name.rfind(':') > name.rfind('/') {
            true => Self::named(&name),
            false => Self::named(&format!("{name}:latest")),
        })
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed<'a> {
    #[serde(borrow)]
    names: Vec<Text<'a>>,
    size_bytes: i64,
}

/// The images on a node, with their sizes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Images(Box<[(Image, i64)]>);

impl Images {
    /// Each once.
    pub fn iter(&self) -> impl Iterator<Item = Image> {
        self.0.chunk_by(|one, other| one.0 == other.0).map(|same| same[0].0)
    }

    pub fn size_of(&self, image: Image) -> Option<i64> {
        self.0.binary_search_by_key(&image, |(known, _)| *known).ok().map(|index| self.0[index].1)
    }
}

impl<'de> Deserialize<'de> for Images {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let listed = Vec::<Listed>::deserialize(from)?;
        let each = listed
            .iter()
            .flat_map(|it| it.names.iter().map(|Text(name)| (Image::named(name), it.size_bytes)));
        let mut all: Box<[_]> = each.collect();
        all.sort_unstable();
        Ok(Self(all))
    }
}
