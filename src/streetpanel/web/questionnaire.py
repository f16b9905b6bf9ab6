"""What people are asked about themselves, after SPECS (Quintana et al. 2025, Appendix B.1).

Answers are stored with the labels that personas have, so that the two can be compared. Those to a
study's own background questions are further attributes.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from streetpanel.personas import Persona, Population
from streetpanel.specs_survey import (
    ATTRIBUTES,
    DECLINED,
    EDUCATION_GROUPS,
    ITEM_COLUMNS,
    LABELS,
    SYNONYMS,
    trait_scores,
)
from streetpanel.survey_engine.background import NOT_SAID
from streetpanel.survey_engine.study import Fieldwork

# And the larger territories, by their usual English names.
_COUNTRIES = """
Afghanistan, Albania, Algeria, Andorra, Angola, Antigua and Barbuda, Argentina, Armenia, Aruba,
Australia, Austria, Azerbaijan, Bahamas, Bahrain, Bangladesh, Barbados, Belarus, Belgium, Belize,
Benin, Bhutan, Bolivia, Bosnia and Herzegovina, Botswana, Brazil, Brunei, Bulgaria, Burkina Faso,
Burundi, Cambodia, Cameroon, Canada, Cape Verde, Central African Republic, Chad, Chile, China,
Colombia, Comoros, Congo (Democratic Republic), Congo (Republic), Costa Rica, Côte d'Ivoire,
Croatia, Cuba, Curaçao, Cyprus, Czechia, Denmark, Djibouti, Dominica, Dominican Republic, Ecuador,
Egypt, El Salvador, Equatorial Guinea, Eritrea, Estonia, Eswatini, Ethiopia, Fiji, Finland, France,
Gabon, Gambia, Georgia, Germany, Ghana, Greece, Greenland, Grenada, Guatemala, Guinea,
Guinea-Bissau, Guyana, Haiti, Honduras, Hong Kong, Hungary, Iceland, India, Indonesia, Iran, Iraq,
Ireland, Israel, Italy, Jamaica, Japan, Jordan, Kazakhstan, Kenya, Kiribati, Kosovo, Kuwait,
Kyrgyzstan, Laos, Latvia, Lebanon, Lesotho, Liberia, Libya, Liechtenstein, Lithuania, Luxembourg,
Macao, Madagascar, Malawi, Malaysia, Maldives, Mali, Malta, Marshall Islands, Mauritania,
Mauritius, Mexico, Micronesia, Moldova, Monaco, Mongolia, Montenegro, Morocco, Mozambique, Myanmar,
Namibia, Nauru, Nepal, Netherlands, New Zealand, Nicaragua, Niger, Nigeria, North Korea,
North Macedonia, Norway, Oman, Pakistan, Palau, Palestine, Panama, Papua New Guinea, Paraguay, Peru,
Philippines, Poland, Portugal, Puerto Rico, Qatar, Romania, Russia, Rwanda, Saint Kitts and Nevis,
Saint Lucia, Saint Vincent and the Grenadines, Samoa, San Marino, São Tomé and Príncipe,
Saudi Arabia, Senegal, Serbia, Seychelles, Sierra Leone, Singapore, Slovakia, Slovenia,
Solomon Islands, Somalia, South Africa, South Korea, South Sudan, Spain, Sri Lanka, Sudan, Suriname,
Sweden, Switzerland, Syria, Taiwan, Tajikistan, Tanzania, Thailand, Timor-Leste, Togo, Tonga,
Trinidad and Tobago, Tunisia, Türkiye, Turkmenistan, Tuvalu, Uganda, Ukraine, United Arab Emirates,
United Kingdom, United States, Uruguay, Uzbekistan, Vanuatu, Vatican City, Venezuela, Vietnam,
Yemen, Zambia, Zimbabwe, Another country or territory
"""
COUNTRIES = tuple(name.strip() for name in _COUNTRIES.split(","))
LONGEST_TEXT = 100
LARGEST_HOUSEHOLD = 99
_MOST_RADIOS = 12
# The BFI-10 (Rammstedt and John 2007). Each ends "I see myself as someone who".
_STATEMENTS = (
    "is reserved",
    "is generally trusting",
    "tends to be lazy",
    "is relaxed, handles stress well",
    "has few artistic interests",
    "is outgoing, sociable",
    "tends to find fault with others",
    "does a thorough job",
    "gets nervous easily",
    "has an active imagination",
)
STATEMENTS = dict(zip(ITEM_COLUMNS, _STATEMENTS, strict=True))
_WORDS = {
    "USA": "United States",
    "female": "Female",
    "male": "Male",
    "non-binary": "Non-binary",
    "Above 50": "50 or over",
    "Above 5 years": "More than 5 years",
    "Bachelors degree": "Bachelor's degree",
    "Masters degree": "Master's degree",
    "bottom": "Low for my country",
    "middle": "About average for my country",
    "upper": "High for my country",
}


class Unanswerable(Exception):
    """An answer that the form does not offer. The message is for the person."""


@dataclass(frozen=True)
class Item:
    name: str
    text: str
    control: Literal["radio", "select", "text", "number"]
    labels: tuple[str, ...] = ()
    by_country: Mapping[str, Collection[str]] = field(default_factory=dict)
    """What takes the place of `labels` there."""

    @property
    def is_own(self) -> bool:
        return self.name not in ATTRIBUTES

    @property
    def in_form(self) -> str:
        """Its control's name and id, apart from all others of the page."""
        return f"own-{self.name.replace(' ', '_')}" if self.is_own else self.name

    def in_words(self, label: str) -> str:
        return label if self.is_own else _WORDS.get(label, label)


def asked_of(fieldwork: Fieldwork) -> list[Item]:
    homes = tuple(SYNONYMS["country"].get(name, name) for name in COUNTRIES)
    listed = (
        Item("gender", "What is your gender?", "radio", LABELS["gender"][:-1]),
        Item("age_group", "How old are you?", "radio", ("18-20", *LABELS["age_group"])),
        Item("country", "Which country do you live in?", "select", homes),
        Item("city", "Which city or town do you live in?", "text"),
        Item(
            "years_in_country",
            "How long have you lived in your current country?",
            "radio",
            LABELS["years_in_country"],
        ),
        Item("nationality", "What is your nationality?", "select", COUNTRIES),
        Item(
            "income_group",
            "What is your household's yearly income?",
            "select",
            LABELS["income_group"][:-1],
            _brackets(),
        ),
        Item("household_size", "How many people are in your household, counting you?", "number"),
        Item("education", "What is your highest level of education?", "radio", LABELS["education"]),
        Item(
            "race_ethnicity",
            "Which race or ethnicity describes you best?",
            "radio",
            LABELS["race_ethnicity"],
        ),
    )
    return [item for item in listed if item.name in fieldwork.about] + [
        Item(q.name, q.text, "select" if len(q.options) > _MOST_RADIOS else "radio", q.options)
        for q in fieldwork.background
    ]


def possible_values(asked: Collection[Item]) -> dict[str, list[Any]]:
    """For each attribute that can have a quota."""
    values = {item.name: [*item.labels, _declined(item)] for item in asked if item.labels}
    if "education" in values:
        values["education_group"] = [*LABELS["education_group"], None]
    return values


def described(name: str, asked: Collection[Item], form: Mapping[str, str]) -> Persona:
    fields: dict[str, Any] = {}
    for item in asked:
        given = " ".join(form.get(item.in_form, "").split())
        groups = _brackets().values() if item.by_country else ()
        if group := next((each[given] for each in groups if given in each), None):
            fields |= {"income_bracket": given, item.name: group}
        else:
            fields[item.name] = _value(item, given)
    if fields.get("income_group") == DECLINED:
        fields["income_bracket"] = DECLINED
    group = EDUCATION_GROUPS.get(fields.get("education") or "")
    own = {item.name: fields.pop(item.name) for item in asked if item.is_own}
    extra = tuple((attribute, answer) for attribute, answer in own.items() if answer)
    return Persona(participant=name, education_group=group, extra=extra, **fields)


def with_personality(persona: Persona, form: Mapping[str, str]) -> Persona:
    if any(form.get(name) not in ("1", "2", "3", "4", "5") for name in STATEMENTS):
        raise Unanswerable("Please answer all ten statements, or skip them all.")
    answers = tuple(int(form[name]) for name in STATEMENTS)
    return persona.model_copy(update={"bfi_items": answers, **trait_scores(answers)})


def _value(item: Item, given: str) -> str | int | None:
    if given in item.labels:
        return given
    if given == (NOT_SAID if item.labels else ""):
        return _declined(item)
    if item.control == "text" and len(given) <= LONGEST_TEXT and "\0" not in given:
        return given
    is_count = item.control == "number" and re.fullmatch("[0-9]{1,9}", given)
    if is_count and 1 <= int(given) <= LARGEST_HOUSEHOLD:
        return int(given)
    raise Unanswerable(f"Please check your answer to this question: {item.text}")


def _declined(item: Item) -> str | None:
    """SPECS has a label for it in two questions. In the others the value is unknown."""
    return {"gender": NOT_SAID, "income_group": DECLINED}.get(item.name)


@cache
def _brackets() -> dict[str, dict[str, str]]:
    """For the countries of SPECS, each income bracket's group, from low to high."""
    brackets = {}
    for stratum in Population.specs().strata:
        rows = {counts.attributes[0]: counts.rows for counts in stratum.tables}
        own = [(str(bracket), str(group)) for bracket, group, _ in rows["income_bracket"]]
        stated = [pair for pair in own if pair[0] != DECLINED]
        stated.sort(key=lambda pair: int(re.findall(r"\d+", pair[0].replace(",", ""))[0]))
        brackets[str(rows["country"][0][0])] = dict(stated)
    return brackets
