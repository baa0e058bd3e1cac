from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathotyper.core.tables.dates import parse_date, proven_orders
from pathotyper.errors import InputRejected

PLAIN = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d%b%Y", "%d-%b-%y"),
    *("%B %d, %Y", "%Y-%m-%dT14:30:00Z", "%Y-%m-%d 00:00:00", "%d%b%Y:09:15:00"),
)
dates = st.dates(date(1969, 1, 1), date(2068, 12, 31))


@given(dates, st.sampled_from(PLAIN), st.sampled_from([str.upper, str.lower]))
def test_plain_spellings_give_the_date(day, form, case):
    assert parse_date(case(day.strftime(form))) == day.isoformat()


@given(dates, st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y %I:%M %p", "%d-%m-%Y"]))
def test_one_date_in_a_column_shows_the_order_of_the_rest(day, form):
    orders = proven_orders([date(2024, 3, 25).strftime(form), "2024-01-02", ""])
    assert parse_date(day.strftime(form), orders) == day.isoformat()


@pytest.mark.parametrize("column", [[], ["25/03/2024", "03/25/2024"], ["2024-03-25", "5 May 2024"]])
def test_day_and_month_are_never_guessed(column):
    with pytest.raises(InputRejected, match="2024-01-02 or 2024-02-01"):
        parse_date("01/02/2024", proven_orders(column))


@pytest.mark.parametrize(
    "text", ["2023-02-29", "2024-03", "45376", "week 16", "0224-03-25", "1 ma 2024", "9" * 5000]
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(InputRejected, match="is not a date"):
        parse_date(text)
