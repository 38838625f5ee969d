//! Which key has loaded some bytes, or files of some folder.
//!
//! An attempt claims its content just before it commits. Of two keys that race with the same bytes, the second
//! therefore finds the first, and either sees its commit or keeps it from ever being made.

use lakegate_context::{Doc, Result};
use lakegate_model::stored::Versioned;
use serde::{Deserialize, Serialize};

use crate::ids::{ContentHash, KeyId, Sequence};
use crate::key_state::KeyState;
use crate::ledger::Ledger;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub key: String,
    /// Of the commit that loads the content, if that is made.
    pub sequence: Sequence,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    version: u32,
    claims: Vec<Claim>,
}

impl Versioned for Claims {
    const VERSION: u32 = 1;
}

impl<'a> Ledger<'a> {
    /// Claims `content`, unless it is loaded under a key that `is_rival`. Gives that key.
    pub fn claim(
        self,
        content: &ContentHash,
        own: &Claim,
        is_rival: impl Fn(&str) -> bool,
        dry_run: bool,
    ) -> Result<Option<String>> {
        let document = self.claims(content);
        // Most contents are new, which this finds out in one request.
        if !dry_run && document.swap(&Claims { version: Claims::VERSION, claims: vec![own.clone()] }, None)? {
            return Ok(None);
        }
        document.update(|stored| {
            let mut claims = stored.map(|stored| stored.claims).unwrap_or_default();
            if claims.iter().any(|claim| claim.key == own.key && claim.sequence >= own.sequence) {
                return Ok((None, None));
            }
            for rival in claims.iter().filter(|claim| claim.key != own.key && is_rival(&claim.key)) {
                if self.has_loaded(rival, content, dry_run)? {
                    return Ok((None, Some(rival.key.clone())));
                }
            }
            claims.retain(|claim| claim.key != own.key && !is_rival(&claim.key));
            claims.push(own.clone());
            Ok(((!dry_run).then_some(Claims { version: Claims::VERSION, claims }), None))
        })
    }

    /// Adds a claim on files in `folder` of the source, beside those of other keys. Gives those.
    pub fn share_folder(self, folder: &str, own: &Claim) -> Result<Vec<Claim>> {
        self.claims_on(folder).update(|stored| {
            let mut others = stored.map(|stored| stored.claims).unwrap_or_default();
            let is_there = others.iter().any(|claim| claim.key == own.key && claim.sequence >= own.sequence);
            others.retain(|claim| claim.key != own.key);
            let claims = others.iter().chain([own]).cloned().collect();
            Ok(((!is_there).then_some(Claims { version: Claims::VERSION, claims }), others))
        })
    }

    pub fn sharers_of(self, folder: &str) -> Result<Vec<Claim>> {
        Ok(self.claims_on(folder).get()?.map(|stored| stored.claims).unwrap_or_default())
    }

    /// The state of a claim's key, once its commit has been made or never will be.
    pub fn settle(self, claim: &Claim) -> Result<KeyState> {
        let key_id = KeyId::of(&claim.key);
        let state = self.key(&key_id)?;
        if state.next_sequence() != claim.sequence {
            return Ok(state);
        }
        self.void(&key_id, claim.sequence)?;
        self.key(&key_id)
    }

    fn claims_on(self, folder: &str) -> Doc<'a, Claims> {
        let name = format!("folder-{}.json", KeyId::of(folder).as_str());
        Doc::new(self.0.store(), self.0.paths().contents().join(&name))
    }

    fn has_loaded(self, claim: &Claim, content: &ContentHash, dry_run: bool) -> Result<bool> {
        let key_id = KeyId::of(&claim.key);
        let state = if dry_run { self.key(&key_id) } else { self.settle(claim) }?;
        let open = self.unpublished(&key_id, &state)?;
        let is_loading = open.is_some_and(|commit| commit.content == *content && commit.result.loaded);
        Ok(is_loading || state.has_loaded(content))
    }

    fn claims(self, content: &ContentHash) -> Doc<'a, Claims> {
        Doc::new(self.0.store(), self.0.paths().contents().join(&format!("{}.json", content.as_str())))
    }
}
