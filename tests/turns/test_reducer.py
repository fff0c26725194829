from remnic.turns.reducer import Answer, Request, Session, Steps, advance
from remnic.turns.turn import Place, Site, Step

PLACE = Place("api", "origin:1", "/api", "main", "main", False, True)
HERE = Site("api", "/api", "main")


def turns_of(*facts):
    session, finished = Session(), []
    for fact in facts:
        session, turn = advance(session, fact)
        finished += [turn] if turn else []
    return finished


def test_a_turn_holds_its_steps_in_order():
    steps = (
        Step("failure", "npm test", HERE, "APP_ENV is not set"),
        Step("agent", "It wants an environment."),
        Step("command", "APP_ENV=test npm test", HERE),
        Step("user", "and lint it"),
    )
    [turn] = turns_of(Request(1, PLACE, "Test it"), Steps(2, steps), Answer(3, "Green."))
    assert (turn.request, turn.steps, turn.answer) == ("Test it", steps, "Green.")


def test_a_long_turn_gives_up_routine_steps_first():
    telling = [Step("user", "never push"), Step("failure", "make", HERE, "no rule")]
    routine = [Step("command", f"ls {n}", HERE) for n in range(1000)]
    [turn] = turns_of(Request(1, PLACE, "Go"), Steps(2, telling + routine), Answer(3, ""))
    assert (list(turn.steps[:2]), turn.steps[-1], len(turn.steps)) == (telling, routine[-1], 300)
