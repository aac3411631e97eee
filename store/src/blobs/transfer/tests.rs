use std::{sync::Mutex, time::Duration};

use protocol::{VerifiedBundle, VerifiedRelease};
use serde_json::json;
use tokio::io::{join, sink};

use super::{REFUSED, wire::Wire};
use crate::blobs::{
    Blobs, TransferError,
    tests::{Sample, damage, noise, store},
};

/// All that an honest sender says.
async fn recording(sample: &Sample) -> Vec<u8> {
    let ((sender, _dir), mut said) = (sample.stored().await, Vec::new());
    sender.send(sample.release(), join(&sample.release().root.0[..], &mut said)).await.unwrap();
    said
}

async fn replay(
    said: &[u8],
    to: &Blobs,
    release: &VerifiedRelease,
) -> Result<VerifiedBundle, TransferError> {
    to.receive(release, join(said, sink()), |_| ()).await
}

#[tokio::test]
async fn content_arrives_whole_and_progress_rises_to_its_size() {
    let sample = Sample::mixed();
    let ((sender, _a), (receiver, _b)) = (sample.stored().await, store().await);
    let ((near, far), seen) = (tokio::io::duplex(4096), Mutex::new(Vec::new()));
    let ((), bundle) = tokio::try_join!(
        sender.send(sample.release(), near),
        receiver.receive(sample.release(), far, |bytes| seen.lock().unwrap().push(bytes)),
    )
    .unwrap();
    assert_eq!(bundle.content().files(), sample.bundle.content().files());
    let seen = seen.into_inner().unwrap();
    assert!(seen.is_sorted());
    assert_eq!(seen.last(), Some(&sample.release().size));
}

#[tokio::test]
async fn only_the_root_of_the_release_is_served() {
    let sample = Sample::new([("a.md", b"# A".to_vec())]);
    let ((sender, _dir), mut said) = (sample.stored().await, Vec::new());
    let stored_hash = sample.file("a.md").hashes.blob.0;
    let result = sender.send(sample.release(), join(&stored_hash[..], &mut said)).await;
    assert!(matches!(result, Err(TransferError::Refused)));
    assert_eq!(said, [REFUSED]);
}

#[tokio::test]
async fn a_wrong_byte_is_refused_and_an_honest_sender_can_finish() {
    let sample = Sample::new([("large", noise(2_500_000)), ("z.md", b"# Z".to_vec())]);
    let (honest, (receiver, _dir)) = (recording(&sample).await, store().await);
    // In the hash sequence, in SHA256SUMS, in a piece, and in a small file.
    for at in [20, 200, 1_500_000, honest.len() - 1] {
        let mut said = honest.clone();
        said[at] ^= 1;
        let error = replay(&said, &receiver, sample.release()).await.unwrap_err();
        assert!(matches!(error, TransferError::WrongBytes), "byte {at}: {error}");
    }
    assert!(replay(&honest, &receiver, sample.release()).await.is_ok());
}

#[tokio::test]
async fn no_more_is_taken_than_the_release_allows() {
    let sample = Sample::new([("a.md", noise(1000))]);
    let (said, (receiver, _dir)) = (recording(&sample).await, store().await);
    for (field, value) in [("size", json!(999)), ("files", json!(1))] {
        let error = replay(&said, &receiver, &sample.release_with(field, value)).await.unwrap_err();
        assert!(matches!(error, TransferError::TooManyBytes), "{field}: {error}");
    }
    assert!(receiver.read(sample.file("a.md")).await.is_err());
}

#[tokio::test]
async fn content_that_is_not_what_the_release_says_is_invalid() {
    let sample = Sample::new([("a.md", noise(1000))]);
    let (said, (receiver, _dir)) = (recording(&sample).await, store().await);
    let result = replay(&said, &receiver, &sample.release_with("size", json!(5000))).await;
    assert!(matches!(result, Err(TransferError::Invalid(_))));
}

#[tokio::test]
async fn the_sender_must_supply_even_what_the_store_holds() {
    let sample = Sample::new([("z", noise(1_500_000))]);
    let (honest, (receiver, _dir)) = (recording(&sample).await, sample.stored().await);
    let cut = replay(&honest[..1000], &receiver, sample.release()).await;
    assert!(matches!(cut, Err(TransferError::Broken(_))));

    let mut guessed = honest;
    guessed[1_200_000..].fill(0);
    let guessed = replay(&guessed, &receiver, sample.release()).await;
    assert!(matches!(guessed, Err(TransferError::WrongBytes)));
}

#[tokio::test]
async fn receiving_again_mends_a_damaged_file() {
    let sample = Sample::new([("a", noise(100_000))]);
    let (said, (receiver, dir)) = (recording(&sample).await, sample.stored().await);
    let receiver = damage(receiver, dir.path(), sample.file("a")).await;
    assert!(replay(&said, &receiver, sample.release()).await.is_ok());
}

#[tokio::test]
async fn a_silent_sender_is_given_up_on() {
    let (sample, (receiver, _dir)) = (Sample::new([("a", vec![])]), store().await);
    let (_silent, stream) = tokio::io::duplex(4096);
    let mut wire = Wire::new(stream);
    wire.patience = Duration::ZERO;
    let result = receiver.receive_over(wire, sample.release(), |_| ()).await;
    assert!(matches!(result, Err(TransferError::Stalled)));
}
