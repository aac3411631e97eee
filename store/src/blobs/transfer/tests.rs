use std::{sync::Mutex, time::Duration};

use protocol::{VerifiedBundle, VerifiedRelease};
use serde_json::json;
use tokio::io::{copy_bidirectional, duplex, join, sink};

use super::REFUSED;
use crate::blobs::{
    Blobs, TransferError,
    tests::{Sample, copy_of, damage, location, noise, store},
};

/// All that an honest sender says.
async fn recording(sample: &Sample) -> Vec<u8> {
    let ((sender, _dir), mut said) = (sample.stored().await, Vec::new());
    let all = asking(sample, &[1, 1, 0, sample.release().files + 2, 0]);
    sender.send(sample.release(), join(&all[..], &mut said)).await.unwrap();
    said
}

fn asking(sample: &Sample, numbers: &[u64]) -> Vec<u8> {
    let request = numbers.iter().flat_map(|it| it.to_le_bytes());
    sample.release().root.0.into_iter().chain(request).collect()
}

/// Fetches from an honest sender, and gives the bytes that went both ways.
async fn moved(sample: &Sample, to: &Blobs, held: &[&Sample]) -> u64 {
    let (sender, _dir) = sample.stored().await;
    let held: Vec<_> = held.iter().map(|it| it.release().clone()).collect();
    let ((near, mut left), (mut right, far)) = (duplex(1 << 16), duplex(1 << 16));
    let (sent, received, relayed) = tokio::join!(
        sender.send(sample.release(), near),
        to.receive(sample.release(), &held, far, |_| ()),
        copy_bidirectional(&mut left, &mut right),
    );
    sent.and(received).unwrap();
    relayed.map(|(down, up)| down + up).unwrap()
}

async fn replay(
    said: &[u8],
    to: &Blobs,
    release: &VerifiedRelease,
) -> Result<VerifiedBundle, TransferError> {
    to.receive(release, &[], join(said, sink()), |_| ()).await
}

#[tokio::test]
async fn content_arrives_whole_and_progress_rises_to_its_size() {
    let sample = Sample::mixed();
    let ((sender, _a), (receiver, _b)) = (sample.stored().await, store().await);
    let ((near, far), seen) = (tokio::io::duplex(4096), Mutex::new(Vec::new()));
    let ((), bundle) = tokio::try_join!(
        sender.send(sample.release(), near),
        receiver.receive(sample.release(), &[], far, |bytes| seen.lock().unwrap().push(bytes)),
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
    let honest = recording(&sample).await;
    // In the hash sequence, in SHA256SUMS, in a piece, and in a small file.
    for at in [20, 200, 1_500_000, honest.len() - 1] {
        let (mut said, (receiver, _dir)) = (honest.clone(), store().await);
        said[at] ^= 1;
        let error = replay(&said, &receiver, sample.release()).await.unwrap_err();
        assert!(matches!(error, TransferError::WrongBytes), "byte {at}: {error}");
        moved(&sample, &receiver, &[]).await;
    }
}

#[tokio::test]
async fn no_more_is_taken_than_the_release_allows() {
    let sample = Sample::new([("a.md", noise(1000))]);
    let said = recording(&sample).await;
    for (field, value) in [("size", json!(999)), ("files", json!(1))] {
        let (receiver, _dir) = store().await;
        let error = replay(&said, &receiver, &sample.release_with(field, value)).await.unwrap_err();
        assert!(matches!(error, TransferError::TooManyBytes), "{field}: {error}");
        assert!(receiver.read(sample.file("a.md")).await.is_err());
    }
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

    assert!(moved(&sample, &receiver, &[]).await > 1_500_000);

    let mut guessed = honest;
    guessed[1_200_000..].fill(0);
    let guessed = replay(&guessed, &receiver, sample.release()).await;
    assert!(matches!(guessed, Err(TransferError::WrongBytes)));
}

#[tokio::test]
async fn receiving_again_mends_a_damaged_file_of_any_size_and_moves_no_other() {
    for size in [100_000, 2_500_000] {
        let sample = Sample::new([("a", noise(size)), ("b", noise(500_000))]);
        let (receiver, _dir) = sample.stored().await;
        damage(&receiver, sample.file("a"));
        assert!(moved(&sample, &receiver, &[&sample]).await < size as u64 + 20_000);

        let (path, start) = location(&receiver, sample.file("a"));
        std::fs::File::options().write(true).open(path).unwrap().set_len(start as u64).unwrap();
        assert!(moved(&sample, &receiver, &[&sample]).await < size as u64 + 20_000);
    }
}

#[tokio::test]
async fn only_a_held_release_of_the_same_bundle_spares_a_file() {
    let with = |path, text: &str| Sample::new([("large", noise(1_500_000)), (path, text.into())]);
    let (old, new, other) = (with("a", "1"), with("a", "2"), with("manifest.yaml", "id: other"));
    let (receiver, _dir) = old.stored().await;
    assert!(moved(&new, &receiver, &[&old]).await < 1000);
    assert!(moved(&other, &receiver, &[&old]).await > 1_500_000);
}

#[tokio::test]
async fn a_broken_download_goes_on_within_a_file_and_spares_no_other_release() {
    let with = |text: &str| Sample::new([("large", noise(4_500_000)), ("z", text.into())]);
    let (sample, other) = (with("1"), with("2"));
    let said = recording(&sample).await;
    for (next, expected) in [(&sample, 1_300_000..1_400_000), (&other, 4_500_000..4_600_000)] {
        let (receiver, dir) = store().await;
        assert!(replay(&said[..3_500_000], &receiver, sample.release()).await.is_err());
        receiver.close().await;
        let moved = moved(next, &Blobs::open(dir.path()).await.unwrap(), &[]).await;
        assert!(expected.contains(&moved), "{moved}");
    }
}

#[tokio::test]
async fn a_crash_in_a_large_file_loses_only_the_pieces_that_no_longer_verify() {
    let sample = Sample::new([("large", noise(12 << 20))]);
    let (said, (receiver, dir)) = (recording(&sample).await, store().await);
    let (progress, mut arrived) = tokio::sync::watch::channel(0);
    let (_silent, rest) = duplex(1);
    let stream = join(tokio::io::AsyncReadExt::chain(&said[..21 << 19], rest), sink());
    let receiving = receiver.receive(sample.release(), &[], stream, |it| _ = progress.send(it));
    let after_crash = tokio::select! {
        result = receiving => panic!("it ended: {result:?}"),
        _ = arrived.wait_for(|bytes| *bytes == 10 << 20) => copy_of(dir.path()),
    };
    let receiver = Blobs::open(after_crash.path()).await.unwrap();
    let name = format!("{}.data", sample.file("large").hashes.blob.hex());
    let part = receiver.partial_path(sample.release()).join(name);
    let mut bytes = std::fs::read(&part).unwrap();
    bytes[(8 << 20) + 5] ^= 1;
    std::fs::write(part, bytes).unwrap();
    assert_eq!(moved(&sample, &receiver, &[]).await >> 20, 4);
    assert!(receiver.load(sample.release()).await.is_ok());
}

#[tokio::test]
async fn a_large_file_under_two_names_arrives_even_after_a_break() {
    let sample = Sample::new([("a", noise(3_500_000)), ("b", noise(3_500_000))]);
    let (said, (receiver, _dir)) = (recording(&sample).await, store().await);
    assert!(replay(&said[..2_500_000], &receiver, sample.release()).await.is_err());
    assert!(moved(&sample, &receiver, &[]).await < 3_000_000);
    assert!(receiver.load(sample.release()).await.is_ok());
}

#[tokio::test]
async fn a_sender_that_misstates_the_size_of_a_large_file_spoils_no_stored_copy() {
    let sample = Sample::new([("large", noise(2_500_000))]);
    let (mut said, (receiver, _dir)) = (recording(&sample).await, sample.stored().await);
    let at = said.windows(8).position(|it| it == 2_500_000_u64.to_le_bytes()).unwrap();
    said[at..at + 8].copy_from_slice(&2_499_999_u64.to_le_bytes());
    let result = replay(&said, &receiver, sample.release()).await;
    assert!(matches!(result, Err(TransferError::WrongBytes)));
    assert!(receiver.load(sample.release()).await.is_ok());
    assert!(moved(&sample, &receiver, &[]).await < 500_000);
}

#[tokio::test]
async fn a_position_outside_the_release_or_named_twice_is_refused() {
    let sample = Sample::new([("a.md", b"# A".to_vec())]);
    let (sender, _dir) = sample.stored().await;
    for numbers in [&[1, 1, 0, 5, 0][..], &[1, 1, 4, 5, 0], &[1, 2, 0, 2, 0, 1, 2, 0], &[1, 9]] {
        let request = asking(&sample, numbers);
        let result = sender.send(sample.release(), join(&request[..], sink())).await;
        assert!(matches!(result, Err(TransferError::Refused)), "{numbers:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_to_one_of_many_files_moves_under_a_fiftieth_of_them() {
    let file = |at: usize| (format!("rag/part-{:02}/note-{at:05}.md", at / 100), noise(5000 + at));
    let files = || (0..10_000).map(file);
    let old = Sample::new(files());
    let new = Sample::new(files().chain([(file(5000).0, noise(20_000))]));
    let (receiver, _dir) = old.stored().await;
    let moved = moved(&new, &receiver, &[&old]).await;
    assert!(moved < new.release().size / 50, "{moved}");
}

#[tokio::test]
async fn a_silent_sender_is_given_up_on() {
    let (sample, (receiver, _dir)) = (Sample::new([("a", vec![])]), store().await);
    let (_silent, stream) = tokio::io::duplex(4096);
    let result =
        receiver.receive_within(Duration::ZERO, sample.release(), &[], stream, |_| ()).await;
    assert!(matches!(result, Err(TransferError::Stalled)));
}
