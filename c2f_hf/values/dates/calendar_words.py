"""The English words of dates, times and durations."""

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
MONTHS = (
    "january february march april may june july august september october november december".split()
)

# Each unit as months and seconds, since a month has no fixed length.
DAY = 86_400
UNITS = {
    "decade": (120, 0),
    "year": (12, 0),
    "month": (1, 0),
    "fortnight": (0, 14 * DAY),
    "week": (0, 7 * DAY),
    "day": (0, DAY),
    "nights": (0, DAY),
    "night": (0, DAY),
    "hour": (0, 3600),
    "h": (0, 3600),  # not "hour", as "19h30" is a time
    "minute": (0, 60),
    "second": (0, 1),
    "seconds": (0, 1),  # apart, as "twenty seconds" is no ordinal
}

_VARIANTS = {
    "monday": "mon",
    "tuesday": "tue tues teusday",
    "wednesday": "weds wednes wensday wendsday wednsday",
    "thursday": "thu thur thurs thrusday",
    "friday": "fri firday",
    "saturday": "saterday",
    "february": "febuary",
    "september": "sept",
    "today": "tdy",
    "today night": "tonight tonite",
    "tomorrow": "tmrw tmr tmw tmrow tmro tomoz tomo tomorow tommorow tommorrow tomorro tomm",
    "yesterday": "yday yest",
    "morning": "morn mornings",
    "afternoon": "arvo afternoons",
    "evening": "evenings",
    "night": "nite",
    "noon": "midday noontime",
    "christmas": "xmas",
    "next": "nxt",
    "coming": "upcoming",
    "until": "till til untill",
    "through": "thru – — ~",
    "at": "@",
    "and": "&",
    "about": "approximately approx roughly",
    "decade": "decades",
    "year": "years yr yrs y",
    "month": "months mo mos mth mths",
    "fortnight": "fortnights",
    "week": "weeks wk wks w",
    "day": "days d",
    "hour": "hours hr hrs",
    "minute": "minutes min mins m minuets",
    "seconds": "sec secs s",
}
SPELLINGS = {variant: word for word, variants in _VARIANTS.items() for variant in variants.split()}
SPELLINGS |= {month[:3]: month for month in MONTHS}

# After one of these, a number isn't a time or a day of the month.
MEASURES = frozenset(
    "% ° $ € £ percent per degree people person adult child children kid guest pax dollar euro "
    "pound quid cent usd eur gbp k km kg g mg ml l lb lbs oz ft feet foot inch cm mm mph kph x "
    "mile star point hundred thousand million dozen more each apiece celsius fahrenheit c f "
    "cup tsp tbsp teaspoon tablespoon street st avenue ave road rd floor".split()
)
# None of these can be what a number counts.
FUNCTION_WORDS = frozenset(
    "a an the this that these those my your our his her their its it i we you he she they me us "
    "at on in to for from by with without about around until through before after past near via "
    "and or but so if then when because as instead rather not too also again only just like "
    "please pls plz thanks thank thx ok okay sharp exactly ish latest tops max is was are will "
    "would works work suits sounds should can could do does what how where who which there here "
    "today tomorrow yesterday next last coming every each daily weekdays weekends now ago later "
    "morning afternoon evening noon midnight am pm starting beginning ending onwards local "
    "utc gmt est edt cst cdt mst mdt pst pdt et pt ct cet cest bst ist eastern pacific central "
    "remind call wake set book send turn start play tell make add put schedule let "
    "don dont need want get go check show find cancel move pay meet take bring pick".split()
).union(WEEKDAYS, MONTHS, [day + "s" for day in WEEKDAYS])
