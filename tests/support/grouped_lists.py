"""Small elections whose lists sit in groups, with polls in Europe Elects' format."""

from datetime import date, timedelta

from tests.support.sandbox import Sandbox

DAY = date(2024, 6, 1)
POLL_HEADER = (
    "Polling Firm,Commissioners,Fieldwork Start,Fieldwork End,Scope,"
    "Sample Size,Sample Size Qualification,Participation,Precision"
)


def format_poll_row(firm, age, shares="50%,50%", scope="National", size=1000):
    start, end = DAY - timedelta(age + 2), DAY - timedelta(age)
    return f"{firm},,{start},{end},{scope},{size},Provided,Not Available,1%,{shares}"


def write_lines(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines))


def write_list_election(directory):
    """Write two constituencies with a joint, a split, a new, a regional and an unpolled list."""
    sandbox = Sandbox(directory)
    write_lines(sandbox.inputs / "constituencies.csv", "constituency,seats", "North,10", "South,10")
    write_lines(
        sandbox.inputs / "lists.csv",
        "list,poll_columns,previous_list,parent,group",
        *("Joint,A+B|A|B,Old,,x|y|x", "Split,S,,Old,y", "New,N,,,y"),
        *("Local,L,Local,,z", "Hidden,,Hidden,,z"),
    )
    write_lines(
        sandbox.inputs / "previous.csv",
        "constituency,list,share_pct",
        *("North,Old,75", "North,Hidden,6", "North,Gone,19"),
        *("South,Old,25", "South,Hidden,6", "South,Local,40", "South,Gone,29"),
    )
    write_lines(
        sandbox.inputs / "polls.csv",
        f"{POLL_HEADER},A+B,A,B,S,N,L,Other",
        format_poll_row("One", 1, "40%,,,20%,20%,10%,10%", size=10**7),
        format_poll_row("Two", 1, ",15%,5%,10%,Not Available,5%,5%", size=10**7),
    )
    write_lines(
        sandbox.file,
        *('method = "europe_elects"', 'name = "T"', 'parties = ["x", "y", "z"]', "[tables]"),
        *(f'{key} = "{key}.csv"' for key in ("polls", "lists", "constituencies", "previous")),
        *("[system]", 'law = "plurality"'),
    )
    return sandbox


def convert_to_single_seats(sandbox):
    """Give each constituency one seat and each group one list, and pool the split list's polls."""
    sandbox.edit_table("constituencies.csv", lambda rows: rows.assign(seats=1))
    sandbox.edit_table("lists.csv", lambda rows: rows.iloc[[0, 2, 3]].assign(group=["x", "y", "z"]))
    sandbox.replace_setting('polls = "polls.csv"', 'polls = { path = "polls.csv", pool = ["S"] }')
