import pytest

from benchmarks.corpus import Corpus
from remnic import RemnicError
from tests.support import Session, at, commit, configure, git, ids_in, texts, write, write_lines

FACTS = [
    "Refunds must stay idempotent, because the gateway resends its callbacks.",
    "Database migrations run with make migrate, never by hand.",
    "The staging server is wiped every Friday evening.",
    "ERR_POOL_EXHAUSTED means that a transaction was left open.",
    "Call flushPendingWrites before closing the ledger.",
    "Logs must not contain request bodies, which hold personal data.",
    "支付回调必须先验证签名再更新订单状态。",
    "在庫の引当は夜間バッチで再計算される。",
    "Счета выставляются первого числа каждого месяца.",
]


def diff_of(path, line="value = 2"):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-x\n+{line}\n"


@pytest.fixture
def facts(api, either_way):
    return [at(api).remember(fact).id for fact in FACTS]


def test_meaning_finds_what_shares_no_word(api, model):
    for fact in FACTS:
        at(api).remember(fact)
    assert at(api).recall("how do I alter a table's schema?")[0].content == FACTS[1]


def test_vectors_are_filled_in_when_the_model_arrives(api, model_path, cli):
    at(api).remember(FACTS[1])
    outcome = cli.run(api, "query", "alter a table's schema")
    assert ("No memories" in outcome.out, "words and refs only" in outcome.err) == (True, True)
    assert "not fetched" in cli.text(api, "doctor")
    configure(embedding__path=str(model_path))
    assert "No vector yet for 1 memory" in cli.text(api, "doctor")
    assert texts(at(api).recall("alter a table's schema")) == [FACTS[1]]
    assert "No vector yet" not in cli.text(api, "doctor")


def test_another_models_vectors_are_made_again(api, model, model_path, home, cli):
    at(api).remember(FACTS[1])
    weights = (model_path / "onnx/model_quantized.onnx").read_bytes()
    write(home, {"other/tokenizer.json": (model_path / "tokenizer.json").read_text()})
    (home / "other/model.onnx").write_bytes(weights + b"\x32\x01x")  # sets ONNX's doc_string
    configure(embedding__path=str(home / "other"))
    assert "No vector yet for 1 memory" in cli.text(api, "doctor")
    assert texts(at(api).recall("alter a table's schema")) == [FACTS[1]]


def test_a_broken_model_costs_only_meaning(api, home, cli):
    write(home, {"bad/tokenizer.json": "{", "bad/model.onnx": "no"})
    configure(embedding__path=str(home / "bad"))
    at(api).remember(FACTS[0])
    assert texts(at(api).recall("refund")) == [FACTS[0]]
    assert "does not load" in cli.fails(api, "doctor")


@pytest.mark.parametrize(
    ("prompt", "fact"),
    [
        ("got ERR_POOL_EXHAUSTED again", 3),
        ("flush_pending_writes", 4),
        ("are pending writes flushed?", 4),
        ("how do we handle refunds?", 0),
        ("回调的签名验证总是失败", 6),
        ("夜間バッチで在庫がおかしくなる", 7),
        ("когда выставляются счета?", 8),
    ],
)
def test_a_prompt_brings_up_its_memory(api, facts, prompt, fact):
    assert ids_in(Session(api).prompt(prompt)) == [facts[fact]]


SMALL_TALK = [
    "yes, go ahead",
    "continue",
    "that's wrong, try once more",
    "compose a limerick about penguins",
    "what is the capital of Peru?",
    "今天天气怎么样",
    "ありがとうございます、続けてください",
    "напиши стихотворение про осень",
    "👍",
]


def test_small_talk_and_unrelated_tasks_get_nothing(api, facts):
    assert [prompt for prompt in SMALL_TALK if Session(api, prompt).prompt(prompt)] == []


def test_the_floor_holds_among_a_thousand_more(api, facts, cli, home):
    cli(api, "import", write_lines(home / "more.jsonl", Corpus(1).memories(1000)))
    assert [prompt for prompt in SMALL_TALK if Session(api, prompt).prompt(prompt)] == []
    trace = "\n".join(f'  File "lib/step{n}.py", line {n}, in advance_{n}' for n in range(30))
    assert facts[3] in ids_in(Session(api).prompt(f"{trace}\nRuntimeError: ERR_POOL_EXHAUSTED"))


def test_an_empty_query_is_an_error(api):
    with pytest.raises(RemnicError, match="empty"):
        at(api).recall(" \n")


def test_as_of_keeps_only_what_is_strictly_earlier(api, cli, home):
    lines = [{"content": f"Deploy rule {n}.", "createdAt": f"2026-01-0{n}"} for n in (1, 2, 3)]
    cli(api, "import", write_lines(home / "in.jsonl", lines))
    assert texts(at(api).recall("deploy", as_of="2026-01-02")) == ["Deploy rule 1."]
    assert "year first" in cli.fails(api, "query", "deploy", "--as-of", "01/02/2026")


def test_a_weakly_worded_memory_about_a_touched_file_rises(api, either_way):
    for number in range(10):
        at(api).remember(f"The retry limit of upload client {number} was tuned by hand.")
    weak = at(api).remember("Ask the payments team first.", refs=["src/pay.py"])
    assert weak not in at(api).recall(diff_of("lib/other.py", "retry_limit = 5"))
    assert weak in at(api).recall(diff_of("src/pay.py", "retry_limit = 5"))


@pytest.mark.parametrize("pasted", [True, False])
def test_a_strong_match_survives_twenty_memories_about_the_touched_file(
    api, either_way, cli, home, pasted
):
    strong = {"content": "The retry backoff must use full jitter.", "createdAt": "2019-01-01"}
    crowd = [{"content": f"Chore {n} was done.", "entityRefs": ["src/pay.py"]} for n in range(20)]
    cli(api, "import", write_lines(home / "in.jsonl", [strong, *crowd]))
    write(api, {"src/pay.py": "changed"})
    prompt = "Review my changes to the retry backoff jitter\n" + diff_of("src/pay.py") * pasted
    found = texts(at(api).recall(prompt))
    assert strong["content"] in found
    assert sum(text.startswith("Chore") for text in found) == 4


def test_refs_match_by_whole_segments(api, cli):
    for ref in (
        "src/net/retry.py",
        "retry.py",
        "src/net/",
        "src/net/retry.pyi",
        "etry.py",
        "src/ne",
    ):
        at(api).remember(f"Note {len(at(api).list())}.", refs=[ref])
    found = cli(api, "query", diff_of("src/net/retry.py"), "--explain", "--limit", "9")["results"]
    boost = {result["entityRefs"][0]: result["explain"]["terms"]["refs"] for result in found}
    assert {ref for ref in boost if boost[ref]} == {"src/net/retry.py", "retry.py", "src/net/"}
    assert boost["src/net/retry.py"] > max(boost["retry.py"], boost["src/net/"])


def test_git_supplies_the_files_of_a_review(api, cli, either_git):
    def touched(prompt="review my changes"):
        return cli(api / "src", "query", prompt)["touchedFiles"]

    commit(api, {"last.py": ""})
    assert touched() == ["last.py"]
    git(api, "checkout", "-qb", "topic")
    commit(api, {"first.py": ""})
    commit(api, {"second.py": ""})
    git(api, "checkout", "-q", "main")
    commit(api, {"only-on-main.py": ""})
    git(api, "checkout", "-q", "topic")
    write(api, {"src/app.py": "edited", "new dir/ü.py": ""})
    assert touched() == ["first.py", "new dir/ü.py", "second.py", "src/app.py"]
    assert touched("where is the timeout set?") == []


def test_explain_credits_each_term_to_its_evidence(api, model, cli):
    for fact in FACTS[2:]:
        at(api).remember(fact)
    by_meaning = at(api).remember(FACTS[1])
    by_ref = at(api).remember("Ask the owls first.", refs=["src/pay.py"])

    def terms(query, memory):
        results = cli(api, "query", query, "--explain", "--limit", "20")["results"]
        [found] = (r["explain"]["terms"] for r in results if r["id"] == memory.id)
        return {name for name in ("words", "meaning", "refs") if found.get(name, 0) > 0.1}

    assert terms("upgrading a SQL schema", by_meaning) == {"meaning"}
    assert terms("make migrate", by_meaning) == {"words", "meaning"}
    assert "refs" in terms(diff_of("src/pay.py"), by_ref) - terms(diff_of("src/pay.py"), by_meaning)
    assert "under the floor" in cli.text(
        api, "query", "a poem on penguin bodies at sea", "--explain"
    )


def test_huge_prompts_are_cut_and_answered(api):
    memory = at(api).remember("Mind the rounding.", refs=["pkg/f4999.py"])
    many = "".join(diff_of(f"pkg/f{n}.py", "y" * 2000) for n in range(5000))
    assert at(api).recall(many + "z" * 5_000_000) == [memory]


def test_a_review_of_a_named_branch_or_pull_request_is_not_about_what_is_checked_out(
    api, cli, model
):
    git(api, "checkout", "-qb", "fix/tax")
    commit(api, {"tax.py": ""})
    git(api, "checkout", "-q", "main")
    assert cli(api, "query", "Need a code review: branch fix/tax is up")["touchedFiles"] == [
        "tax.py"
    ]
    assert cli(api, "query", "review PR 456")["touchedFiles"] == []
