//! What tokens cost: by `[prices]`, or else by the list that the `genai-prices` crate bundles.

use std::collections::BTreeMap;

use genai_prices::{PriceRequest, UsageKey};
use keelson_model::{Charge, Price, PriceSource, Usage, Usd};

/// Longer requests cost more for each token. A sum of many is priced as requests of this length.
const TYPICAL_REQUEST_TOKENS: f64 = 100_000.0;

/// One report of an agent.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spend {
    pub model: String,
    pub usage: Usage,
    /// It covers several requests to the model.
    pub is_sum: bool,
    /// The agent's own figure, which counts only for a model that has no price.
    pub client_usd: Option<Usd>,
}

pub fn charge(prices: &BTreeMap<String, Price>, spend: &Spend) -> (Charge, PriceSource) {
    let Spend { model, usage, client_usd, .. } = spend;
    let name = model.rsplit('/').next().unwrap_or(model);
    let configured = |wanted: &str| prices.iter().find(|(it, _)| it.eq_ignore_ascii_case(wanted));
    let priced = configured(model)
        .or_else(|| configured(name))
        .and_then(|(_, price)| at_price(*usage, price))
        .map(|usd| (usd, PriceSource::Config))
        .or_else(|| Some((bundled(spend)?, PriceSource::Bundled)))
        .or(client_usd.map(|usd| (usd, PriceSource::Client)));
    let (known_usd, source) = priced.unwrap_or_default();
    let unpriced_tokens = if priced.is_some() { 0 } else { usage.total() };
    (Charge { usage: *usage, known_usd, unpriced_tokens }, source)
}

pub fn has_price(prices: &BTreeMap<String, Price>, model: &str) -> bool {
    let spend = Spend { model: model.to_owned(), ..Spend::default() };
    charge(prices, &spend).1 != PriceSource::Unknown
}

fn at_price(
    usage: Usage,
    &Price { input, output, cache_read, cache_write }: &Price,
) -> Option<Usd> {
    let rates = [input, output, cache_read.unwrap_or(input), cache_write.unwrap_or(input)];
    let parts =
        usage.counts().into_iter().zip(rates).map(|(tokens, rate)| tokens as f64 * f64::from(rate));
    (parts.sum::<f64>() / 1e6).try_into().ok()
}

fn bundled(Spend { model, usage, is_sum, .. }: &Spend) -> Option<Usd> {
    let requests =
        if *is_sum { (usage.total() as f64 / TYPICAL_REQUEST_TOKENS).max(1.0) } else { 1.0 };
    let [input, output, cache_read, cache_write] = usage.counts().map(|it| it as f64 / requests);
    let usage = genai_prices::Usage::from([
        (UsageKey::INPUT_TOKENS, input + cache_read + cache_write),
        (UsageKey::OUTPUT_TOKENS, output),
        (UsageKey::CACHE_READ_TOKENS, cache_read),
        (UsageKey::CACHE_WRITE_TOKENS, cache_write),
    ]);
    let (provider, name) = model.split_once('/').unwrap_or(("", model));
    let request = || PriceRequest::new(name, &usage);
    let price = genai_prices::calculate(&request().with_provider_id(provider))
        .or_else(|_| genai_prices::calculate(&request()));
    (price.ok()?.total_price * requests).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usd(
        model: &str,
        [input, output, cache_read]: [u64; 3],
        is_sum: bool,
    ) -> (Option<f64>, PriceSource) {
        let config =
            keelson_model::Config::parse("[prices.Mine]\ninput = 0.5\noutput = 2").unwrap();
        let usage = Usage { input, output, cache_read, cache_write: 0 };
        let (charge, source) = charge(
            &config.prices,
            &Spend { model: model.to_owned(), usage, is_sum, client_usd: None },
        );
        (charge.usd().map(f64::from), source)
    }

    #[test]
    fn a_price_comes_from_the_configuration_or_the_list_and_is_otherwise_unknown() {
        assert_eq!(
            usd("local/mine", [100_000, 100_000, 100_000], false),
            (Some(0.3), PriceSource::Config)
        );
        assert_eq!(usd("nobody-sells-this", [1, 1, 1], false), (None, PriceSource::Unknown));
        // $1.25, $10 and $0.125 for a million, and more for a request of over 200,000.
        let listed = |model, counts, is_sum| usd(model, counts, is_sum).0;
        assert_eq!(listed("google/gemini-2.5-pro", [10_000, 1_000, 80_000], false), Some(0.0325));
        assert_eq!(listed("gemini-2.5-pro", [1_000_000, 0, 0], true), Some(1.25));
        assert_eq!(listed("gemini-2.5-pro", [1_000_000, 0, 0], false), Some(2.5));
    }
}
