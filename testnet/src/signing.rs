//! Signs webhooks, as their senders do.

use std::time::SystemTime;

use aws_lc_rs::hmac;
use data_encoding::BASE64;

/// The HMAC-SHA256 of `text`.
pub fn hmac(key: &str, text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes()).as_ref().into()
}

/// The Unix time, in seconds.
pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// The secret that stands for `key` in Standard Webhooks.
pub fn secret(key: &str) -> String {
    format!("whsec_{}", BASE64.encode(key.as_bytes()))
}

/// The header lines of a Standard Webhook that is sent at the Unix time `at`.
pub fn headers(key: &str, id: &str, at: u64, body: &str) -> String {
    let signature = BASE64.encode(&hmac(key, &format!("{id}.{at}.{body}")));
    format!("webhook-id: {id}\r\nwebhook-timestamp: {at}\r\nwebhook-signature: v1,{signature}\r\n")
}
