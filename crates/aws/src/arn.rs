//! Amazon Resource Names.

use aws_config::{Region, SdkConfig};

/// The parts of `arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE`.
pub(crate) struct Arn<'a> {
    pub(crate) partition: &'a str,
    pub(crate) region: &'a str,
    pub(crate) account: &'a str,
    pub(crate) resource: &'a str,
}

impl<'a> Arn<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", partition, _, region, account, resource] => {
                Some(Self { partition, region, account, resource })
            }
            _ => None,
        }
    }
}

/// The region in which to call about a resource: that of its ARN, or ours if it goes by a name.
pub(crate) fn region_of(name_or_arn: &str, config: &SdkConfig) -> Option<Region> {
    let own = Arn::parse(name_or_arn).map(|arn| Region::new(arn.region.to_owned()));
    own.or_else(|| config.region().cloned())
}
