use anyhow::{Result, ensure};
use clap::Args;
use lakegate_report::Options;
use lakegate_store::PutMode;

use crate::cli::context::Context;
use crate::cli::present;

#[derive(Args)]
#[command(next_help_heading = "Report")]
pub(crate) struct ReportFlags {
    /// Also write the findings as a self-contained page (.html; a path or an s3:// URI)
    #[arg(long, value_name = "FILE", value_parser = html_name)]
    report: Option<String>,
    /// Leave every record value out of that page
    #[arg(long, requires = "report")]
    no_samples: bool,
}

impl ReportFlags {
    pub(crate) fn write(
        &self,
        context: &Context,
        data: &str,
        page: impl FnOnce(&Options) -> lakegate_report::Result<String>,
    ) -> Result<()> {
        let Some(file) = &self.report else { return Ok(()) };
        write(context, "--report", file, data, page(&Options { samples: !self.no_samples })?)
    }
}

/// The ending keeps a typo from replacing data or a config.
pub(crate) fn html_name(text: &str) -> Result<String, &'static str> {
    let is_html = [".html", ".htm"].iter().any(|ending| text.to_lowercase().ends_with(ending));
    is_html.then(|| text.to_owned()).ok_or("the page's name must end in `.html`")
}

pub(crate) fn xml_name(text: &str) -> Result<String, &'static str> {
    let is_xml = text.to_lowercase().ends_with(".xml");
    is_xml.then(|| text.to_owned()).ok_or("the file's name must end in `.xml`")
}

pub(crate) fn write(context: &Context, flag: &str, file: &str, data: &str, text: String) -> Result<()> {
    let target = context.locate(file)?;
    ensure!(target != context.locate(data)?, "`{flag} {file}` would replace the data; choose another name");
    context.aws.store().put(&target, text.into(), PutMode::Overwrite)?;
    present::note(&format!("wrote `{}`", context.short(&target)));
    Ok(())
}
