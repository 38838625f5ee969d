//! Glue's crawlers.

mod describe;
mod raw;
mod tables;
mod targets;

use lakegate_model::services::{
    Crawl, CrawlerMetrics, Crawlers, GlueCrawler, ServiceError, TableExclusions, TableName, TargetUpdate,
};

use super::GlueCatalog;
use crate::failure::{Failure, Needing};
use crate::runtime::block_on;

impl Crawlers for GlueCatalog {
    fn crawler(&self, name: &str) -> Result<Option<GlueCrawler>, ServiceError> {
        block_on(async { targets::get(self.glue().await, name).await })
            .map(|found| found.map(|found| found.crawler))
            .map_err(|failure| failure.into_service_error(format!("read the crawler `{name}`")))
    }

    fn crawls(&self, name: &str) -> Result<Vec<Crawl>, ServiceError> {
        block_on(async {
            let (mut crawls, mut token) = (Vec::new(), None);
            loop {
                let request = self.glue().await.list_crawls().crawler_name(name).max_results(100);
                let page = request.set_next_token(token).send().await.needing(&["glue:ListCrawls"])?;
                crawls.extend(page.crawls().iter().filter_map(describe::crawl));
                token = page.next_token.filter(|token| !token.is_empty());
                if token.is_none() {
                    crawls.sort_by_key(|crawl| crawl.started);
                    return Ok(crawls);
                }
            }
        })
        .map_err(|failure: Failure| failure.into_service_error(format!("list the crawls of `{name}`")))
    }

    fn metrics(&self, name: &str) -> Result<Option<CrawlerMetrics>, ServiceError> {
        let reply =
            block_on(async { self.glue().await.get_crawler_metrics().crawler_name_list(name).send().await })
                .needing(&["glue:GetCrawlerMetrics"])
                .map_err(|failure| failure.into_service_error(format!("read the metrics of `{name}`")))?;
        let metrics = reply.crawler_metrics_list().iter().find(|each| each.crawler_name() == Some(name));
        Ok(metrics.map(|metrics| CrawlerMetrics {
            last_runtime_seconds: metrics.last_runtime_seconds,
            median_runtime_seconds: metrics.median_runtime_seconds,
        }))
    }

    fn set_exclusions(
        &self,
        found: &GlueCrawler,
        exclusions: &[Vec<String>],
    ) -> Result<TargetUpdate, ServiceError> {
        block_on(async { targets::set_exclusions(self.glue().await, found, exclusions).await })
            .map_err(|failure| failure.into_service_error(format!("update the crawler `{}`", found.name)))
    }

    fn table_exclusions(&self, database: &str) -> Result<Vec<TableExclusions>, ServiceError> {
        block_on(async { tables::list(self.glue().await, database).await })
            .map_err(|failure| failure.into_service_error(format!("list the tables of `{database}`")))
    }

    fn edit_table_exclusions(
        &self,
        table: &TableName,
        edit: &dyn Fn(&[String]) -> Vec<String>,
    ) -> Result<(), ServiceError> {
        block_on(async { self.client(table).await.edit_exclusions(edit).await })
            .map_err(|failure| failure.into_service_error(format!("edit the exclusions of `{table}`")))
    }
}
