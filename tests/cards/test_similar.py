from control_room.cards.similar import similar_groups
from control_room.cards.styled import unstyled
from control_room.cards.summary import short_summary
from control_room.model import Request


def request(id, tool="Bash", **input):
    return Request(id=id, agent="Ann", tool=tool, input=input, created=0, cwd="/shop")


def test_requests_are_grouped_by_program_and_subcommand_or_by_folder():
    waiting = [
        request("a", command="npm install left-pad"),
        request("b", command="npm run lint"),
        request("c", "Write", file_path="/shop/src/a.py"),
        request("d", "exec_command", cmd="cd /shop && npm install -D vite"),
        request("e", "Edit", file_path="src/b.py"),
        request("f", command="npm run deploy"),
        request("g", "ExitPlanMode", plan="x"),
        request("h", "ExitPlanMode", plan="x"),
    ]
    groups = ["".join(each.id for each in group) for group in similar_groups(waiting)]
    assert groups == ["ad", "b", "ce", "f", "g", "h"]


def test_a_list_leaves_out_a_cd_only_if_it_changes_nothing():
    assert unstyled(short_summary(request("a", command='cd "/shop" && ls'))) == "Ann · Bash ls"
    assert "cd /shop/api" in unstyled(short_summary(request("a", command="cd /shop/api && ls")))
