"""A query's language, told by its script or its commonest words. One that is not here still matches by prefixes."""

import unicodedata
from collections import Counter

# By the names of Snowball's stemmers. A question word is rare on a page, so it would count for much if it were kept.
_STOP_WORDS = {
    "english": "a about am an and any are as at be been being but by can could d did do does doing for from had has "
    "have he her his how i if in into is it its ll m many me much my of on or our re s she should so some t than that "
    "the their them there these they this those to us ve was we were what when where which who whom whose why will "
    "with would you your",
    "dutch": "de een en het hoe hoeveel ik in is kan met op te van voor waar waarom wanneer wat welke wie zijn",
    "french": "à au aux ce combien comment d dans de des du en est et il je l la le les où par pour pourquoi qu quand "
    "que quel quelle quelles quels qui quoi sont sur un une",
    "german": "am an auf bei das dem den der des die ein eine einem einen einer für hat ich im in ist kann man mit "
    "sich sind und viele von wann war warum was welche welchem welchen welcher welches wer werden wie wird wo wurde "
    "wurden zu",
    "italian": "a che chi come con cosa da dei del della di dove e è gli i il in l la le per perché qual quale quali "
    "quando quanti quanto si sono un una",
    "portuguese": "a as com como da das de do dos e é em foi na no o onde os para por quais qual quando quanto quantos "
    "que quem são se um uma",
    "romanian": "a al ale au când care cât câte câți ce cine cu cum de din este fost în la o pe pentru se sunt și un "
    "unde",
    "spanish": "a al cómo con cuál cuáles cuándo cuántas cuánto cuántos de del dónde el en es fue la las los para por "
    "que qué quién quiénes se son un una y",
    "turkish": "bir bu da de hangi hangisidir için ile kaç kim kimdi kimdir mi mı mu mü nasıl ne neden nedir nerede "
    "neydi ve",
    "vietnamese": "bao các cho có của đã đâu được gì khi là một nào nhiêu như những sao trong và vào với",
    "arabic": "أي أين إلى التي الذي على عن في كان كانت كم كيف لماذا ما ماذا متى من هل هو هي",
    "greek": "από για γιατί είναι η ήταν και με να ο οι ποια ποιο ποιοι ποιος ποιον πόσα πόσες πόσο πόσοι πότε που πού "
    "πώς σε στη στην στο τα τη την της τι το τον του των",
    "hindi": "और कब कहाँ का कि कितना कितनी कितने किस किसने की के कैसे को कौन क्या क्यों था थी थे ने पर में से है हैं",
    "russian": "был была были было в где для и из к как какая какие каким каких какого какое какой каком какую когда "
    "кто ли на о по почему с сколько чем что это",
}
_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
_STOP_SETS = {name: frozenset(words.split()) for name, words in _STOP_WORDS.items()}


class Language:
    def __init__(self, name: str) -> None:
        # Only a query needs it. It is written in C, so it never sees a page's text.
        from Stemmer import Stemmer  # type: ignore[import-not-found]

        self.writes_syllables = name == "vietnamese"  # It has no inflections, and a space after each syllable.
        self._stemmer = None if self.writes_syllables else Stemmer(name, 0)
        self._stop_words = _STOP_SETS.get(name, frozenset())
        self.has_prefixes = name == "arabic"  # Its article and its prepositions join the next word.

    def stem(self, word: str) -> str:
        return str(self._stemmer.stemWord(word)) if self._stemmer else word

    def is_stop_word(self, word: str) -> bool:
        """`WHO` and `WHERE` are names."""
        return word.lower() in self._stop_words and not (word.isupper() and len(word) > 1)


def language_of(words: list[str]) -> Language:
    """English, where nothing speaks for another."""
    scripts = Counter(unicodedata.name(word[0], "").partition(" ")[0] for word in words)
    by_script = next((_BY_SCRIPT[script] for script, _ in scripts.most_common() if script in _BY_SCRIPT), None)
    lowered = {word.lower() for word in words}
    return Language(by_script or max(_STOP_SETS, key=lambda name: len(_STOP_SETS[name] & lowered)))
