import pickle

import pytest

from bnlab.data.questions import Question, remark
from bnlab.errors import Argument, InputError, check_integer, recording


def as_field(argument):
    return f"“{argument.name.title()}”"


def test_an_argument_is_reworded_and_a_column_of_the_same_name_is_not():
    error = InputError("Column 'sep=' is odd. Pass ", Argument("sep", ...), ".")
    assert str(error) == "Column 'sep=' is odd. Pass sep=."
    assert error.message.worded(as_field) == "Column 'sep=' is odd. Pass “Sep”."


def test_an_error_keeps_its_arguments_when_it_is_wrapped_or_sent_to_another_process():
    with pytest.raises(InputError) as caught:
        check_integer("population", "many")
    caught.value.locate("In run 2")
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error) == "In run 2: population must be a whole number of at least 0, not 'many'."
    assert error.message.worded(as_field).startswith("In run 2: “Population” must be")


def test_a_question_advises_each_of_its_choices():
    error = Question("The day may come first.", "dayfirst", (True, False)).error()
    assert error.message.arguments == [Argument("dayfirst", True), Argument("dayfirst", False)]


def test_the_fact_of_a_remark_quotes_no_cell():
    with recording() as caught:
        remark("Column 'age' has an odd value", "Pass ", Argument("gaps", [-99]), ".", cells="-99")
    assert str(caught[0]) == "Column 'age' has an odd value: -99. Pass gaps=[-99]."
    assert caught[0].fact == "Column 'age' has an odd value."
