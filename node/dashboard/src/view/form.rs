//! Forms. The script sends them, and says in their `output` why one was refused.

use maud::{Markup, html};

use super::{Icon, sheet};

pub(crate) fn post(action: &str, content: Markup) -> Markup {
    html! { form method="post" action=(action) { (content) output.fault role="alert" {} } }
}

pub(crate) fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// One button that makes one change.
pub(crate) fn button(action: &str, label: &str, fields: &[(&str, &str)]) -> Markup {
    html! {
        form.inline method="post" action=(action) {
            @for (name, value) in fields { (hidden(name, value)) }
            button { (label) }
        }
    }
}

pub(crate) fn field(label: &str, help: &str, control: Markup) -> Markup {
    html! { label.field { span { (label) } (control) @if !help.is_empty() { small { (help) } } } }
}

/// A line of text that must be given.
pub(crate) fn required(label: &str, name: &str, help: &str) -> Markup {
    field(label, help, html! { input name=(name) required autocomplete="off"; })
}

pub(crate) fn optional(label: &str, name: &str, help: &str) -> Markup {
    field(label, help, html! { input name=(name) autocomplete="off"; })
}

pub(crate) fn check(label: &str, name: &str, is_on: bool) -> Markup {
    html! {
        label.check {
            input type="checkbox" name=(name) value="true" checked[is_on]; span { (label) }
        }
    }
}

pub(crate) fn submit(label: &str) -> Markup {
    html! { .actions { button.primary { (label) } } }
}

/// A filter whose choices are the variants of one of the API's enums.
pub(crate) fn choice<T: serde::Serialize + PartialEq>(
    name: &str,
    any: &str,
    all: &[T],
    chosen: Option<T>,
) -> Markup {
    html! {
        select name=(name) aria-label=(super::capitalised(name)) {
            option value="" { (any) }
            @for it in all {
                option value=(super::code(it)) selected[chosen.as_ref() == Some(it)] {
                    (super::word(it))
                }
            }
        }
    }
}

pub(crate) fn search(name: &str, label: &str, value: Option<&str>) -> Markup {
    html! {
        label.search {
            (Icon::Search)
            input type="search" name=(name) value=[value] placeholder=(label) aria-label=(label)
                autocomplete="off";
        }
    }
}

/// How a button that opens a dialog stands out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Weight {
    Main,
    Plain,
    Grave,
}

/// A button, and the form that it opens in a dialog.
pub(crate) fn dialog(
    weight: Weight,
    label: &str,
    title: &str,
    action: &str,
    form: Markup,
) -> Markup {
    html! {
        button.primary[weight == Weight::Main].danger[weight == Weight::Grave] type="button"
            data-opens { (label) }
        dialog aria-label=(title) { (sheet(title, post(action, form))) }
    }
}

/// A button that asks before a change that can't be taken back.
pub(crate) fn confirm(label: &str, title: &str, action: &str, content: Markup) -> Markup {
    let content = html! { (content) .actions { button.primary.danger { (label) } } };
    dialog(Weight::Grave, label, title, action, content)
}
