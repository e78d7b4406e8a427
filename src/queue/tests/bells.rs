//! A commit wakes only those whom it may concern.

use super::in_lane;
use crate::model::Name;
use crate::queue::store::BellState;
use crate::testing::Fixture;

#[test]
fn a_waiting_worker_hears_of_its_own_lane_and_not_of_another() {
    let fixture = Fixture::in_file();
    let worker = fixture.access.open().unwrap();
    worker.watch(&[Name::trusted("mine")]).unwrap();
    let has_rung = || matches!(worker.store.listen(), BellState::Rung);
    let add_to = |lane| fixture.add(in_lane(lane));
    assert!(has_rung(), "a commit may have come before it listened");
    add_to("other");
    assert!(!has_rung());
    add_to("mine");
    assert_eq!([has_rung(), has_rung()], [true, false]);

    std::fs::remove_dir_all(fixture.folder.path().join(".queue.db-bells")).unwrap();
    assert_eq!([has_rung(), has_rung(), has_rung()], [true, true, false]);
    add_to("mine");
    assert!(has_rung(), "the bells are made again");
}
