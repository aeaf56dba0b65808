"""Conversions, against worked values."""

import re

import pytest

from c2f_hf.values.units import converted, unit_said, unit_wanted


def value_of(text, name, description=""):
    number = re.search(r"-?[\d.]+", text)
    wanted, said = unit_wanted(name, description), unit_said(text, *number.span())
    return next(filter(None, (converted(number[0], unit, wanted) for unit in said.meanings)), None)


@pytest.mark.parametrize(
    ("text", "name", "description", "expected"),
    [
        ("2 hours", "minutes", "", "120"),
        ("a 30-second wait", "length", "How long, in minutes", "0.5"),
        ("70 degrees fahrenheit", "celsius", "", "21.1111"),
        ("-40°C", "target", "Temperature (F)", "-40"),
        ("5 kg", "mass g", "", "5000"),
        ("2 pounds", "weight", "in kilograms", "0.90718474"),
        ("2 pounds", "price gbp", "", "2"),
        ("$3.50", "amount cents", "", "350"),
        ("50 cents", "amount", "In US dollars", "0.5"),
        ("36 km/h", "speed", "Speed in meters per second", "10"),
        ("60 mph", "speed kph", "", "96.56064"),
        ("2 sq km", "area", "in square metres", "2000000"),
        ("1 g/cm^3", "density", "in kg/m³", "1000"),
        ("2 years", "term", "Number of months", "24"),
        ("5%", "rate", "Interest, as a decimal", "0.05"),
        ("5 percent", "rate pct", "", "5"),
        ("10 m", "delay seconds", "", "600"),
        ("10 m", "depth cm", "", "1000"),
        ("5 euros", "amount usd", "", None),
        ("3 weeks", "months", "", None),
        ("5 kg", "length", "in metres", None),
    ],
)
def test_a_number_is_converted_to_the_unit_that_is_wanted(text, name, description, expected):
    assert value_of(text, name, description) == expected


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("year", "The year of release"),
        ("min price", ""),
        ("weight", "In kg or lb"),
        ("guests", "How many people are in the party"),
        ("payments per year", ""),
        ("m", ""),
    ],
)
def test_an_argument_that_names_no_single_unit_wants_none(name, description):
    assert unit_wanted(name, description) is None


@pytest.mark.parametrize("text", ["5 in the morning", "5 people", "5 pm", "5 d'Arcy Road", "5"])
def test_an_ordinary_word_is_no_unit(text):
    assert unit_said(text, 0, 1) is None
