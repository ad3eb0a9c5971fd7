import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from videoevolve.core.errors import InputError
from videoevolve.trainer.config import Data
from videoevolve.trainer.pools import Subject, check_apart, split, subject


@pytest.fixture
def v2(tmp_path):
    """Twelve invented videos in Video-MME-v2's layout; the first two each have a question on sound."""
    rows = [
        {
            "video_id": f"{video:03}",
            "question_id": f"{video:03}-{number}",
            "question": "Which tool is used second?",
            "options": "A. Saw.\nB. Drill.",
            "answer": "B",
            "group_type": "relevance",
            "group_structure": "[1,2,3,4]",
            "level": "2",
            "second_head": "Frames & Audio" if video < 2 and number == 1 else ("Order", "Change")[number % 2],
            "third_head": "Event Sequence Ordering",
        }
        for video in range(12)
        for number in range(1, 5)
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "test.parquet")
    for video in range(12):
        (tmp_path / f"{video:03}.mp4").touch()
    return Data(questions=tmp_path / "test.parquet", train_videos=7, probe_videos=3)


def names(pool):
    return [items[0].video.stem for items in pool]


def test_the_split_is_by_video_seeded_and_free_of_audio_questions(v2):
    pools = split(v2, seed=0)
    assert (len(pools["train"]), len(pools["probe"])) == (7, 3)
    assert sorted(names(pools["train"] + pools["probe"])) == [f"{video:03}" for video in range(2, 12)]
    assert pools == split(v2, seed=0) != split(v2, seed=1)
    assert subject(pools["train"][0], "id", "version").capabilities == ("Change", "Order", "Change", "Order")


def test_too_few_videos_or_a_missing_one_stop_it_before_any_work(v2):
    with pytest.raises(InputError, match=r"10 videos have all their questions left.*ask for 11"):
        split(v2.model_copy(update={"train_videos": 8}), 0)
    (v2.questions.parent / "005.mp4").unlink()
    with pytest.raises(InputError, match=r"1 videos are missing, such as .*005"):
        split(v2, 0)


def test_one_video_under_two_names_cannot_be_in_two_pools():
    with pytest.raises(InputError, match=r"copy\.mp4 of the test pool is the same video as a\.mp4 of the train pool"):
        check_apart({"train": (Subject("x", "a.mp4", "", (), ()),), "test": (Subject("x", "copy.mp4", "", (), ()),)})
