//! Deliveries: the files of a folder as one run.
//!
//! A [`Folder`] is what a listing says of one. [`choose`] holds that against its ledger, and gives the parts that make the
//! next run. They are opened as [`Parts`]. Nothing is kept while a delivery waits, so events may come in any order: each
//! only has the folder looked at again.

mod choice;
mod folder;
mod manifest;
mod order;
mod overlap;
mod parts;
mod survey;

use lakegate_config::{Delivery, DeliveryMode};
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{Control, Ledger, change_control};

pub(crate) use self::choice::{Choice, choose};
pub(crate) use self::folder::Folder;
pub(crate) use self::overlap::claim_parts;
pub(crate) use self::parts::Parts;
pub use self::survey::Incomplete;
pub(crate) use self::survey::survey;

/// Parts are known by their marker and mode. Under others, or one by one, they would be loaded again.
pub(crate) fn check_setting(cx: DatasetContext, control: &Control, dry_run: bool) -> Result<()> {
    let described =
        |it: &Delivery| format!("`{}` in the mode `{}`", it.marker, format!("{:?}", it.mode).to_lowercase());
    let wanted = cx.dataset.delivery.as_ref().map(described);
    if wanted == control.delivery {
        return Ok(());
    }
    let (name, is_snapshot) =
        (&cx.dataset.name, cx.dataset.delivery.as_ref().is_some_and(|it| it.mode == DeliveryMode::Snapshot));
    let has_records = Ledger::of(cx).all()?.values().any(|state| state.has_loaded_records());
    // A rival may have set it, and loaded a delivery, since `control` was read.
    let stored = lakegate_ledger::control(cx)?.delivery;
    match stored {
        _ if stored == wanted => Ok(()),
        Some(stored) if has_records => Err(Error::Displaced(format!(
            "`{name}` has loaded deliveries by {stored}, whose parts would be loaded again; restore `delivery`, or begin a new dataset"
        ))),
        None if has_records && is_snapshot => Err(Error::Displaced(format!(
            "`{name}` has records that no snapshot would take the place of; retract them, or begin a new dataset"
        ))),
        _ if dry_run => Ok(()),
        _ => change_control(cx, |control| control.delivery.clone_from(&wanted)),
    }
}
