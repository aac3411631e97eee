//! The parts that pages are made of. None makes a call, but for the frame.

pub(crate) mod chart;
mod exact;
pub(crate) mod form;
mod frame;
mod icons;
pub(crate) mod markdown;
pub(crate) mod mesh;
mod parts;
mod words;

pub(crate) use self::{
    exact::{exact, marked},
    frame::{Page, Section, document},
    icons::Icon,
    parts::*,
    words::*,
};
