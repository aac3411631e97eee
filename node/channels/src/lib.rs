//! Chat, MQTT, webhooks and trackers.
