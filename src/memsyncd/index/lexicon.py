"""What search knows of languages beyond English word endings. The prompt hook loads this."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _words("""
    a about after again all also am an and any are aren as at be because been before being between
    both but by can could couldn d did didn do does doesn doing don done during each for from had
    has hasn have haven having he her here hers herself him himself his how i if in into is isn it
    its itself just ll m many me might more most much must my myself no nor not of on once only or
    other our ours re s shall she should shouldn so some such t than that the their theirs them
    themselves then there these they this those through to too until us ve very was wasn we were
    weren what when where which while who whom whose why will with would wouldn you your yours
""")

# Words that any request to an assistant may hold, whatever it is about.
EVERYDAY_WORDS = _words("""
    actually add added adding ahead already always another anything around ask back bad best better
    big bit bug call called change changed changes check code come continue create current day
    different down easy else end error errors even ever every everything example explain fail
    failed failing fails few file files find fine first fix fixed function get gets getting give go
    goes going good got great help hello hey hi idea instead issue keep kind know last later let
    lets like line lines list little long look looking looks lot made make makes making maybe mean
    method move name need needs never new next nice note notes now off ok okay old one out over own
    part please problem project put question quick read really remove right run running runs said
    same say see seems set show simple small something sorry start still stop sure take tell test
    tests thank thanks thing things think three time today try trying two type up update use used
    user uses using want way well without work working works write wrong yeah yes yet
""")

# German, French, Spanish, Portuguese and Russian.
FOREIGN_STOP_WORDS = _words("""
    aber auch auf aus bei bitte das dass dem den der des die diese ein eine einen es für hat ich im
    ist kann mit nach nicht noch oder sich sie sind und von warum wenn wie wir wird zu zum zur
    au avec ce cette dans de du elle en est et il je la le les mais ne nous pas plus pour pourquoi
    que qui sont sur tu un une vous como con cómo del el esta este las lo los más para pero por qué
    se su una ao da dos em mais na não os um uma как для не на по что это из или но почему мы
""")
FUNCTION_CHARACTERS = frozenset("的了是在我你他她们这那吗呢吧和与把被请帮么什怎为个一不很也都就")

_IRREGULAR = """
    become:became begin:began:begun break:broke:broken bring:brought build:built buy:bought
    catch:caught child:children choose:chose:chosen come:came draw:drew:drawn drink:drank
    drive:drove:driven eat:ate:eaten fall:fell:fallen feel:felt fight:fought find:found
    fly:flew:flown forget:forgot:forgotten freeze:froze:frozen get:got:gotten give:gave:given
    go:went:gone grow:grew:grown hang:hung hear:heard hide:hid:hidden hold:held index:indices
    keep:kept know:knew:known lead:led lose:lost make:made man:men mean:meant meet:met mouse:mice
    pay:paid person:people ride:rode:ridden run:ran say:said see:saw:seen seek:sought sell:sold
    send:sent show:shown sing:sang:sung sit:sat sleep:slept speak:spoke:spoken spend:spent
    stand:stood steal:stole:stolen swim:swam take:took:taken teach:taught tell:told think:thought
    throw:threw:thrown understand:understood wake:woke wear:wore:worn win:won woman:women
    write:wrote:written
"""
FORMS = {
    form: forms for group in _IRREGULAR.split() for forms in [group.split(":")] for form in forms
}
"""Forms of one word that the stemmer does not bring together."""

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
