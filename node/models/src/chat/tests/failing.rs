//! Refusals and broken streams.

use std::time::{Duration, SystemTime};

use super::*;

fn keys_used(mock: &Model) -> String {
    mock.asked().iter().map(|it| it.key.as_ref().unwrap().replace("sesame-", "")).collect()
}

/// Key `a` gets `reply`, and any other an answer.
fn with_two_keys(provider: &str, reply: Reply) -> (Model, Owner) {
    let mock = mock(move |asked| match asked.key.as_deref() {
        Some("sesame-a") => reply.clone(),
        _ => Reply::text("Hi"),
    });
    let owner =
        Owner::new([entry(&mock, provider, json!({"api_keys": [{"file": "a"}, {"file": "b"}]}))]);
    (mock, owner)
}

#[tokio::test]
async fn after_a_429_402_or_401_the_key_rests_and_the_next_is_tried() {
    let no_credit = Reply::status(400).saying("Your credit balance is too low to access the API.");
    let all = providers()
        .into_iter()
        .flat_map(|it| [429, 402, 401].map(|code| (it, Reply::status(code))));
    for (provider, refusal) in all.chain([("anthropic", no_credit)]) {
        let (mock, owner) = with_two_keys(provider, refusal);
        for _ in 0..3 {
            owner.hello().await.unwrap();
        }
        assert_eq!(keys_used(&mock), "abbb", "{provider}");
    }
}

#[tokio::test]
async fn when_all_keys_rest_the_error_says_for_how_long_and_quotes_none() {
    for provider in providers() {
        for (refusal, rest) in
            [(Reply::status(429).retry_after(900), Some(900)), (Reply::status(401), None)]
        {
            let mock = always(refusal);
            let owner = Owner::of(&mock, provider);
            let [first, second] =
                [owner.hello().await, owner.hello().await].map(Result::unwrap_err);
            assert_eq!(first.retry_after(), rest.map(Duration::from_secs), "{first}");
            assert_eq!(second.retry_after().is_some(), rest.is_some());
            assert_eq!(mock.asked().len(), 1);
            for error in [first, second] {
                assert_says(&error, "not with the key [redacted");
                assert!(!format!("{error:?}").contains("sesame"));
            }
        }
    }
}

#[tokio::test]
async fn retry_after_may_be_a_date_and_a_key_returns_when_its_rest_is_over() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_hours(24 * 9));
    let error = Owner::of(&always(Reply::status(429).retry_after(date)), "openai").hello().await;
    assert_eq!(error.unwrap_err().retry_after(), Some(Duration::from_hours(24)));

    let (mock, owner) = with_two_keys("openai", Reply::status(429).retry_after(0));
    for _ in 0..3 {
        owner.hello().await.unwrap();
    }
    assert_eq!(keys_used(&mock), "abbab");
}

#[tokio::test]
async fn a_key_is_read_once_and_again_after_a_401() {
    let mock = mock(|asked| match (asked.key.as_deref(), asked.last()) {
        (Some("sesame-z"), _) | (Some("sesame-a"), "Hello") => Reply::text("Hi"),
        _ => Reply::status(401),
    });
    let owner = Owner::of(&mock, "openai");
    let write = |key| fs::write(owner.home.path().join("a"), key).unwrap();
    owner.hello().await.unwrap();
    write("sesame-y");
    owner.hello().await.unwrap();
    owner.reply(Request { intent: "Later", ..hello() }).await.unwrap_err();
    write("sesame-z");
    owner.hello().await.unwrap();
    assert_eq!(keys_used(&mock), "aaayz");
}

#[tokio::test]
async fn after_a_400_no_key_rests_and_the_message_is_shown() {
    for provider in providers() {
        let (mock, owner) =
            with_two_keys(provider, Reply::status(400).saying("no\u{1b} such tool"));
        let error = owner.hello().await.unwrap_err();
        assert_eq!(error.to_string(), format!("{provider}/m answered 400: no  such tool"));
        assert_eq!(error.retry_after(), None);
        owner.hello().await.unwrap();
        owner.hello().await.unwrap_err();
        assert_eq!(keys_used(&mock), "aba");
    }
}

#[tokio::test]
async fn a_broken_stream_is_an_error_and_another_key_starts_over() {
    for provider in providers() {
        for ending in [Ending::Early, Ending::Dropped, Ending::Error] {
            let reply = Reply::text("Half").ending(ending);
            let (mock, owner) = with_two_keys(provider, reply);
            let error = Owner::of(&mock, provider).hello().await.unwrap_err();
            assert!(error.retry_after().is_some(), "{error}");
            let (turn, pieces) = owner.stream(hello()).await;
            assert_eq!(turn.unwrap().text, "Hi");
            assert_eq!(pieces, ["Half", "|", "Hi"], "{provider}, {ending:?}");
        }
    }
}

#[tokio::test]
async fn a_silent_server_times_out_before_or_within_its_stream() {
    let mute = mock(|_| {
        loop {
            std::thread::park();
        }
    });
    let stalled = always(Reply::text("Half").ending(Ending::Silent));
    for (mock, provider) in [(&mute, "openai"), (&stalled, "openai"), (&stalled, "ollama")] {
        let owner = Owner::new([entry(mock, provider, json!({"timeout_seconds": 0.2}))]);
        let error = owner.hello().await.unwrap_err();
        assert_says(&error, "was silent for 200ms");
        assert!(error.retry_after().is_some());
    }
}

#[tokio::test]
async fn an_empty_or_filtered_reply_is_no_success() {
    for provider in ["openai", "anthropic", "gemini"] {
        for (reply, words, may_pass) in [
            (Reply::text(" "), "it was empty", true),
            (Reply::text("").ending(Ending::AtTheLimit), "raise its `max_output`", false),
            (Reply::text("First,").ending(Ending::Filtered), "declined to answer", false),
        ] {
            let error = Owner::of(&always(reply), provider).hello().await.unwrap_err();
            assert_says(&error, words);
            assert_eq!(error.retry_after().is_some(), may_pass);
        }
    }
}

#[tokio::test]
async fn faults_of_the_set_up_name_their_remedy_and_are_not_worth_a_retry() {
    let (moved, fine) = (always(Reply::status(307)), always(Reply::text("Hi")));
    for (entry, words) in [
        (entry(&moved, "openai", json!({})), "a redirect; correct its `base_url`"),
        (entry(&fine, "anthropic", json!({"api_keys": []})), "add `api_keys`"),
        (entry(&fine, "openai", json!({"api_keys": [{"file": "lost"}]})), "can't get the secret"),
        (entry(&fine, "openai", json!({"base_url": fine.url("gemini")})), "404: no such route"),
    ] {
        let error = Owner::new([entry]).hello().await.unwrap_err();
        assert_says(&error, words);
        assert_eq!(error.retry_after(), None);
    }
    assert_eq!(moved.asked().len(), 1);
    assert_says(&Owner::new([]).hello().await.unwrap_err(), "no model is set up");
}
