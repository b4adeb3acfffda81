"""The spellings and contexts that show a tagged name not to be a protein.

The training corpora are mostly abstracts, and label few of these types or none.
"""

import re

from litmine.entities.mention_types import MentionType

TAG_PATTERN = (
    r"(?:\d[x×]-?)?(?:GST|(?:[Eem]|sf|[Pp][Aa]|ro)?[GYCRB]FP|FLAG|Flag|HA|His\d{0,2}(?<!His3)|MBP|TAP|V5"
    r"|m(?:Cherry|Ruby|Scarlet|NeonGreen|Kate|Orange|Turquoise|Emerald|Venus|Eos)\d?|[Dd]sRed\d?"
    r"|tdTomato|Venus|Halo(?:Tag)?|Strep(?:II)?|[NC]-?[Ll][Uu][Cc]|[RF]-?[Ll]uc)"
)
_DASH = r"[\u2010-\u2013\u2212-]"
_RESIDUE = "(?:Ala|Arg|Asn|Asp|Cys|Gln|Glu|Gly|His|Ile|Leu|Lys|Met|Phe|Pro|Ser|Thr|Trp|Tyr|Val)"
_RESIDUE_LETTER = "[ACDEFGHIKLMNPQRSTVWY]"
_SUBSTITUTION = rf"{_RESIDUE_LETTER}\d{{2,4}}{_RESIDUE_LETTER}"
_RESTRICTION_ENZYMES = (
    "Aat|Acc|Afl|Age|Alu|Apa|ApaL|Asc|Ava|Avr|BamH|Bbs|Bcl|Bgl|Bsa|BsmB|BspE|BsrG|BssH|Bst[BEX]|"
    "Cla|Dpn|Dra|Eag|Eco ?[NR]|Fse|Hae|Hha|Hinc|Hind|Hinf|Hpa|Kpn|Mbo|Mfe|Mlu|Mse|Msp|Nae|Nar|Nco|"
    "Nde|Nhe|Nla|Not|Nru|Nsi|Pac|Pme|Pst|Pvu|Rsa|Sac|Sal|Sau3A|Sbf|Sca|Sfi|Sma|SnaB|Spe|Sph|Ssp|"
    "Stu|Swa|Taq|Xba|Xho|Xma"
)
_PLASMIDS = (
    "cDNA|GEX|GEM|GL|RL|ET|EGFP|EYFP|CMV|CAG|CS2|BABE|Babe|LKO|LVX|Lenti|MSCV|MAL|QE|UC|BS|BR|RS|"
    "RK|SUPER|GAD|GBK|GBT|ACT|DEST|DONR|ENTR|FastBac|Bluescript|IRES|UAS|CAMBIA|SG5|CR|X3|X4"
)
_SUPPLIERS_AND_PRODUCTS = (
    r"Abcam|Sigma(?:-Aldrich)?|Invitrogen|Promega|Qiagen|Roche|Millipore|Bio-?Rad|Santa Cruz|NEB|"
    r"Addgene|Ambion|Clontech|Takara|Gibco|Pierce|Zeiss|Leica|Nikon|Dako|Bethyl|CST|ATCC|Biacore|"
    r"(?:SPSS|Prism|GraphPad|ImageJ|MATLAB|PyMOL|Stata|Refmac|Phenix|Clustal\w?|Bowtie|DESeq|"
    r"Primer|MEGA|CCP4|Alexa(?: ?Fluor)?|Lipofectamine|FuGENE|Hoechst|Superdex|Superose|Tween)"
    r"[\s-]?v?[\d.]*|TRIzol|RIPA|DMEM|PBS|TBST?|FBS|DAPI|FITC|Cy[357]|PVDF|ANOVA|SYBR"
)
_DOMAINS = (
    r"SH[23]|BH[1-4]|PH|PDZ\d?|WW\d?|RING|HECT|BRCT|BTB|SPRY|WD-?40|LRR|RRM\d?|UBA|UIM|NES|NLS|"
    r"bZIP|bHLH|FYVE|FERM|ITAM|ITIM|[NC]TD|[DL]BD|TMD|"
    r"zinc[ -]fingers?|leucine zipper|coiled[ -]coil"
)
_CLASS_WORDS = (
    r"protein|gene|enzyme|factor|receptor|complex|complexe|subunit|family|domain|product|molecule|"
    r"kinase|phosphatase|ligase|protease|proteinase|ATPase|GTPase|helicase|(?:methyl|acetyl|acyl|"
    r"glycosyl)?transferase|deacetylase|demethylase|deubiquitinase|deubiquitinating|chaperone|"
    r"cytokine|chemokine|glycoprotein|oncogene|oncoprotein|co-?activator|co-?repressor|adapt[eo]r|"
    r"antibody|antibodie|antigen|transporter|channel|hormone|ligand|transcription|growth|nuclear|"
    r"membrane|small|binding|conjugating|activating|serine|threonine|tyrosine|Ser|Thr|DNA|RNA|"
    r"lyase|(?:endo|exo)?nuclease|putative|(?:type|class) I{1,3}|Mr|kDa|"
    r"E3|RING|ubiquitin(?=.)|SUMO(?=\W\w\w)|E2(?=\W\w\w)|E1(?=\W\w\w)|mRNA|promoter|mutant"
)


def _compile_alternatives(patterns: dict[MentionType, list[str]]) -> re.Pattern[str]:
    """Compile `patterns` into one, with a group named after each type."""
    return re.compile(
        "|".join(f"(?P<{name}>{'|'.join(parts)})" for name, parts in patterns.items())
    )


NAME_PATTERN = _compile_alternatives(
    {
        MentionType.TAG: [
            TAG_PATTERN,
            r"(?i:(?:firefly |renilla )?luciferase|luc|lacZ|flag|(?:β|beta)-gal|GUS)",
            r"(?i:(?:enhanced )?(?:green|yellow|red|cyan) fluorescent protein|Gal4\W?(?:A|D?B)D?)",
        ],
        MentionType.REAGENT: [
            rf"(?:{_RESTRICTION_ENZYMES}) ?(?:I{{1,3}}|V)|EcoR1|BamH1",
            rf"p(?:{_PLASMIDS})(?:[\d-].*|T7|)|Y[CEI]p(?:lac)?\d+",
            rf"{_SUPPLIERS_AND_PRODUCTS}|(?:ab|sc-)\d{{3,}}|(?:si|sh|sg){_DASH}?[A-Z]\w+",
            r"Ig(?:G\w{0,2})?|HRP|BSA|[DR]Nase(?: [AI])?|Klenow.*",
            r"(?:T[347]|SP6|Taq|Pfu) (?:[DR]NA |polynucleotide )?(?:polymerase|ligase|kinase)",
            r"(?i:(?:horseradish )?peroxidase|protein[ -](?:A|G|A/G)|proteinase K|benzonase)",
            r"(?i:micrococcal nuclease|streptavidin|bovine serum albumin)",
        ],
        MentionType.CELL_LINE: [r"DH(?:5.*|10B)|BL21.*|XL1-Blue|AH109|Y187|Y190|EGY48|BY474\d"],
        MentionType.CHEMICAL: [r"(?:c|dd?)[ACGTUN][MDT]Ps?|[AG][DT]P"],
        MentionType.RNA: [
            rf"(?i:(?:[a-z]{{3}}{_DASH})?(?:miR|miRNA|microRNA){_DASH}?\d.*|let{_DASH}7\w?)",
            rf"(?i:MALAT1|HOTAIR|XIST|NEAT1|LINC\d+)|(?:circ|lnc){_DASH}?[A-Z].+|U[1-6]|snR\d+",
            r".*(?:\b|sn|sno|nc|[rtg]|si|sh|mi)RNAs?|tRNA\(?[A-Z][a-z]{2}\)?",
        ],
        MentionType.VARIANT: [
            rf"rs\d{{3,}}|[pc]\..+|{_RESIDUE}\d+{_RESIDUE}|(?:Δ|∆|Delta)(?:[NC]\d*|\d\d.*)"
        ],
        MentionType.DOMAIN: [
            rf"{_DOMAINS}|.* (?:domain|motif|repeat)s?|(?:HMG|MADS|F|SOCS|U|D|KEN|PIP)[ -]box",
            rf"(?:p|phospho)?{_DASH}?(?:Ser|Thr|Tyr)[\s(-]*\d*\)?|K(?:48|63)",
        ],
        MentionType.DNA_ELEMENT: [r".*[ -](?:box|element)(?:e?s)?|LTR|[35].?-?UTR|CpG"],
    }
)
"""Matches a whole name."""
UNLISTED_NAME_PATTERN = _compile_alternatives(
    {
        MentionType.VARIANT: [rf"{_SUBSTITUTION}(?:[/-]{_SUBSTITUTION})*"],
        MentionType.DOMAIN: [rf"{_RESIDUE}[\s(-]*\d*\)?|p?[STYKRC]\d{{2,4}}"],
        MentionType.REAGENT: [r"p[A-Z]\w.*"],  # a plasmid
    }
)
"""Matches a whole name, and applies if no gene has that name: `Lys27` is a site, `Arg1` a gene."""
GENERIC_NAME_PATTERN = re.compile(
    rf".|[\W\d]+|(?i:(?:(?:{_CLASS_WORDS})s?\b\W*+)+|Fig(?:ure)?s?\W*S?\d.*)"
    r"|[A-Z]{1,3}_?\d{5,}(?:\.\d)?|MAT(?:a|α|alpha)[a-z]{3}\d.*|OD\d{3}"
)
"""Matches a whole name that identifies no protein: a class noun, an accession or a genotype."""

_YEAR = r"(?:19|20)\d\d[a-z]?"
FOLLOWING_CONTEXT_PATTERN = _compile_alternatives(
    {
        MentionType.AUTHOR: [
            r",? et\.? al\b| and (?:colleagues|co-?workers)",
            rf"(?: (?:and|&) [A-Z][\w-]+)?(?:,? {_YEAR}[);]| \({_YEAR}\))",
        ],
        MentionType.DNA_ELEMENT: [
            r"\)?(?: gene| proximal| core| minimal)?[ -](?:promoter|enhancer|locus|loci)s?\b"
        ],
        MentionType.RNA: [
            r"\)?[ -](?:(?:pre-)?(?:[mr]|s[ihgn]|sno|messenger )RNA|transcript)s?\b",
            rf" [35].?{_DASH}? ?UTRs?\b",
        ],
        MentionType.DOMAIN: [r"\)?(?:-like)?[ -](?:domain|motif|repeat|finger)s?\b"],
        MentionType.CELL_LINE: [r" (?:cells|cell lines?)\b"],
        MentionType.TAG: [rf"{_DASH}tagged|(?:{_DASH}| )(?:epitope.)?tags?\b"],
        MentionType.REAGENT: [
            r" (?:software|kit|buffer|medium|reagent|program|algorithm|microscope)\b",
            r" (?:primer|oligo|oligonucleotide)s?\b",
            r" v(?:ersion)?\.? ?\d+\.\d|\.\d+\.\d",
        ],
    }
)
"""Matches the text that follows a name."""
PRECEDING_CONTEXT_PATTERN = _compile_alternatives(
    {
        MentionType.AUTHOR: [r"\b(?:Drs?|Prof)\.? (?:[A-Z]\w*\.? ?){0,3}$"],
        MentionType.DNA_ELEMENT: [r"\b(?:promoter|enhancer)s?(?: regions?)? of (?:the )?$"],
        MentionType.RNA: [r"\b(?:lncRNA|circRNA|non-?coding RNA|UTRs? of(?: the)?) $"],
        MentionType.CELL_LINE: [r"\b(?:cell line|strain),? \(?$"],
    }
)
"""Matches the end of the text that precedes a name."""
LABEL_PATTERN = re.compile(
    r"\b(?i:fig(?:ure)?s?|tables?|movies?|videos?|lanes?|panels?|dataset|appendix)\.?\s*"
    r"(?:(?:S|EV)?\d+[A-Za-z]?\b(?:,? and |[,\s\u2013-]|[A-Z]\b)*+)+"
    r"|\bPDB\W+(?:(?:ID|code|entry)\W+)?\d\w{3}"
)
"""Matches a reference to a figure, table or structure, such as `Figs. S1A and S2B`."""
