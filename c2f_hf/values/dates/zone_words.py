"""The names of time zones that aren't keys of zoneinfo, and the words that only look like them."""

# A name for winter or summer time means the region's clock, whatever the season.
_NAMES = {
    "UTC": "utc,gmt,zulu,greenwich mean,universal,coordinated universal",
    "America/New_York": "et,est,edt,eastern,east coast,new york city,nyc",
    "America/Denver": "mt,mst,mdt,mountain",
    "America/Los_Angeles": "pt,pst,pdt,pacific,west coast",
    "America/Anchorage": "akst,akdt",
    "Pacific/Honolulu": "hst",
    "America/Sao_Paulo": "brt",
    "Europe/London": "uk,british",
    "Europe/Lisbon": "wet,west,western european",
    "Europe/Paris": "cet,cest,mez,mesz,central european",
    "Europe/Athens": "eet,eest,eastern european",
    "Europe/Moscow": "msk",
    "Africa/Lagos": "wat",
    "Africa/Maputo": "cat",
    "Africa/Nairobi": "eat",
    "Africa/Johannesburg": "sast",
    "Asia/Karachi": "pkt",
    "Asia/Singapore": "sgt",
    "Asia/Hong_Kong": "hkt",
    "Asia/Seoul": "kst",
    "Asia/Tokyo": "jst",
    "Australia/Perth": "awst",
    "Australia/Sydney": "aest,aedt,aet",
    "Pacific/Auckland": "nzst,nzdt,nzt",
    # These name several zones, or are rare.
    "unknown": "ist,bst,cst,cdt,ct,central,ast,adt,gst,sst,nst,ndt,amt,acst,acdt,idt,irst,ict,"
    "myt,npt,pht,wib,wita,trt,clt,art,cot,pet,met",
}
KEYS = {name: key for key, names in _NAMES.items() for name in names.split(",")}
LOCAL_KEYS = {("en-US", name): "America/Chicago" for name in ("cst", "cdt", "ct", "central")}
LOCAL_KEYS["en-GB", "bst"] = "Europe/London"

# These are zones only in capitals.
ALSO_WORDS = frozenset("wet west wat cat eat art cot pet met sgt amt gst ict".split())
# These are zones only before "time".
NEED_TIME = frozenset("uk british nyc universal".split())
# These are zones unless they start a longer name.
ALSO_NAMES = frozenset("et ct mt pt eastern central mountain pacific".split())
AFTER_NO_ZONE = frozenset(
    "al scan scans session sessions appointment station park square library hall heating bike "
    "biking street st avenue ave road rd".split()
)
# Before "time", these name no place.
KINDS_OF_TIME = frozenset(
    "start starting end ending finish arrival departure pickup delivery meeting appointment "
    "opening closing travel breakfast lunch dinner tea bed nap story play family quiet free "
    "focus screen prime any some same other first last new full part".split()
)
# The keys of these areas end in the names of cities, except for `NO_CITIES`.
AREAS = "africa america asia atlantic australia europe indian pacific us".split()
NO_CITIES = frozenset(
    "north south west center act christmas easter reunion midway oral factory localtime".split()
)
