import multiprocessing
import time
from dataclasses import replace

import numpy as np
import pytest

from neurohdc.dna.profile import Profile
from neurohdc.dna.recipe import DnaRecipe
from neurohdc.errors import InputError
from neurohdc.storage import load_state, save_state

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def profile(dna_model, tmp_path):
    return Profile(tmp_path / "profiles", "ann", dna_model)


@pytest.fixture(scope="module")
def dna(dna_model, fleet):
    return dna_model.embed(fleet)


def enrolling(profile, trips, dna):
    """A started process that enrolls the trips one by one."""

    def work():
        for trip, each in zip(trips, dna, strict=True):
            profile.enroll([trip], [each])

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def test_a_trip_counts_once_whatever_its_name_or_rounding(profile, fleet):
    rounded = {name: values.round(3) for name, values in fleet[0].channels.items()}
    copy = replace(fleet[0], name="copy", channels=rounded, time=fleet[0].time + 100)
    namesake = replace(fleet[1], name=fleet[0].name)
    assert profile.enroll(fleet[:1]) == ["added"]
    assert profile.enroll([copy, namesake]) == ["already enrolled", "added"]
    assert len(profile.trip_names()) == 2


def test_different_trips_are_never_taken_for_one(profile, fleet, dna):
    assert set(profile.enroll(fleet, dna)) == {"added"}


def test_trip_by_trip_equals_all_at_once(profile, fleet, dna, tmp_path):
    for trip, each in zip(fleet[:6], dna, strict=False):
        profile.enroll([trip], [each])
    other = Profile(tmp_path, "ann", profile.model)
    other.enroll(fleet[:6])
    assert profile.classify(fleet[6:10]) == other.classify(fleet[6:10])


def test_no_guess_from_too_little(profile, fleet):
    parked = replace(fleet[5], channels={**fleet[5].channels, "speed": np.zeros(3000)})
    assert profile.classify(fleet[:1])[0].role == "not enough trips"
    assert profile.enroll([*fleet[:3], parked])[-1] == "too little driving"
    verdict = profile.classify(fleet[8:9])[0]
    assert (verdict.role, verdict.scores) == ("not enough trips", None)
    profile.enroll(fleet[3:4])
    assert profile.classify([parked])[0].role == "too little driving"


def test_an_enrolled_passenger_trip_is_still_found(profile, fleet):
    trips = [*fleet[:8], fleet[16]]
    profile.enroll(trips)
    verdicts = profile.classify(trips)
    assert verdicts[8].role == "passenger"
    assert [verdict.role for verdict in verdicts[:8]].count("driver") >= 7


def test_another_embedder_is_refused(profile, fleet):
    profile.enroll(fleet[:1])
    before = profile.path.read_bytes()
    other = Profile(profile.path.parent, "ann", DnaRecipe(neurons=64).train(fleet[6:10]))
    for use in (other.enroll, other.classify):
        with pytest.raises(InputError, match=f"made with the embedder {profile.model.name}"):
            use(fleet[1:2])
    assert profile.path.read_bytes() == before


def test_another_users_file_is_refused(profile, fleet):
    profile.enroll(fleet[:1])
    profile.path.rename(profile.path.with_name("bob.npz"))
    with pytest.raises(InputError, match="profile of 'ann', not of 'bob'"):
        Profile(profile.path.parent, "bob", profile.model).trip_names()


@pytest.mark.parametrize("user", ["../x", "a/b", "a\\b", "", ".", "..", "a\n", "a\0", "x" * 300])
def test_a_user_id_cannot_name_another_place(user, dna_model, tmp_path):
    with pytest.raises(InputError, match="is not a user id"):
        Profile(tmp_path, user, dna_model)


def test_damage_is_reported_and_the_file_is_kept(profile, fleet, dna):
    profile.enroll(fleet[:2], dna[:2])
    whole = profile.path.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + bytes(8) + whole[middle + 8 :]):
        profile.path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"ann\.npz: is damaged"):
            profile.enroll(fleet[2:3], dna[2:3])
        assert profile.path.read_bytes() == damaged


@pytest.mark.parametrize(
    "change", [{"segments": np.array([1, 1])}, {"names": ["one"]}, {"sketches": np.zeros((2, 5))}]
)
def test_parts_that_disagree_are_damage(profile, fleet, dna, change):
    profile.enroll(fleet[:2], dna[:2])
    state = load_state(profile.path, "driver profile", 1, dict)
    save_state(profile.path, "driver profile", 1, state | change)
    with pytest.raises(InputError, match="is damaged"):
        profile.trip_names()


def test_two_writers_lose_nothing(profile, fleet, dna):
    writers = [enrolling(profile, fleet[part], dna[part]) for part in (slice(25), slice(15, 40))]
    for writer in writers:
        writer.join()
    assert sorted(profile.trip_names()) == sorted(trip.name for trip in fleet[:40])


def test_a_killed_writer_leaves_a_whole_profile_and_no_lock(profile, fleet, dna):
    profile.enroll(fleet[:1], dna[:1])
    count = 1
    for delay in np.random.default_rng(0).uniform(0, 0.03, 20):
        writer = enrolling(profile, fleet[count:-1], dna[count:-1])
        time.sleep(delay)
        writer.kill()
        writer.join()
        names = profile.trip_names()
        assert len(names) >= count
        assert names == [trip.name for trip in fleet[: len(names)]]
        count = len(names)
    assert profile.enroll(fleet[-1:], dna[-1:]) == ["added"]
