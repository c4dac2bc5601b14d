"""One table of small votes files: what each is read as, or why the reader stops."""

import gzip
import json
import sys

import numpy as np
import pytest

from aeae.formats import InputError, files, read_votes
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, read_examples
from tests.files import write
from tests.formats.forms import lines, parquet, workbook

NLI = {"entailment": [3, 0], "neutral": [1, 1], "contradiction": [0, 1]}
PETS = {"cat": [2, 0], "dog": [0, 2]}
ANSWERS = "item,worker,label\n0,a,E\n1,a, Neutral \n0,b,e\n0,c,SUPPORTS\n1,b,REFUTES\n0,d,n\n"
LISTS = [["e", "e", "n", "e"], ["n", "c"]]
RATED = "id,rater1,rater2\n" + "".join(f"s{at},1,2\n" for at in range(10))
PIVOT = "Row Labels,cat,dog,Summe\na,1,0,1\nb,1,1,2\nc,0,3,3\nd,3,1,4\ne,1,4,5\nSumme,6,9,15\n"
QUALTRICS = """StartDate,Status,ResponseId,Q1,Q2
Start Date,Response Type,Response ID,Which pet?,And this one?
2024-01-01,Survey Preview,R_0,dog,dog
2024-01-02,IP Address,R_1,cat,dog
2024-01-03,IP Address,R_2,cat,dog
"""
TWO_BY_TWO = [(0, "a", "cat"), (0, "b", "cat"), (1, "a", "dog"), (1, "b", "dog")]


def each_item(make, values=LISTS):
    return lines({"id": at} | make(own) for at, own in enumerate(values))


def each_answer(make, *more):
    return lines([*(make(*answer) for answer in TWO_BY_TWO), *more])


def studio(*results_of):
    """Label Studio's export, where each of `results_of` makes a question's result from a label."""
    tasks = [
        {
            "id": 9 - at,
            "data": {"id": at},
            "annotations": [
                {"completed_by": {"id": who}, "result": [make(label) for make in results_of]}
                for who in (1, 2)
            ],
        }
        for at, label in enumerate(PETS)
    ]
    return json.dumps(tasks)


def result(question, make):
    return lambda label: {"from_name": question, "value": make(label)}


PET = result("pet", lambda label: {"choices": [label]})
TONE = result("tone", lambda _: {"rating": 3})
REGION = result("part", lambda label: {"start": 0, "end": 3, "choices": [label]})
TAXONOMY = result("pet", lambda label: {"taxonomy": [["pet", label]]})


def prodigy(item, who, **fields):
    return {"_input_hash": item, "_annotator_id": who} | fields


def yes_or_no(item, who, label):
    return prodigy(item, who, label="CAT", answer="accept" if label == "cat" else "reject")


def potato(item, who, label):
    own = {"label_annotations": {"pet": {label: "true"}}}
    return {"user_id": who, "instance_id": item, "displayed_text": f"Note {item}"} | own


def with_names(names, rows):
    features = {"info": {"features": {"annotations": {"feature": {"names": names}}}}}
    return parquet(rows, {"huggingface": json.dumps(features)})


# A name; the file; the options; and each label's votes by item, or else what the message says.
CASES = [
    # Counts and shares
    ("an object", '{"uid": "0", "votes": {"N": 1, "E": 3}}\n{"uid": 1.0, "votes": {"c": 1, "n": 1}}', {}, NLI),
    ("a list in order", '{"votes": [0, 1, 3]}\n{"votes": [1, 1, 0]}', {"labels": "c,n,e"}, NLI),
    ("a list in no order", '{"label_count": [3, 1, 0]}', {}, "line 1: .*never guessed"),
    ("ChaosNLI's order", '{"label_count": [3, 1, 0], "majority_label": "e"}\n{"label_count": [0, 1, 1]}', {}, NLI),
    ("a majority that is none", '{"label_count": [3, 1, 0], "majority_label": "n"}', {}, "most votes"),
    ("prefixes", "id,votes.e,votes.n,votes.c\n0,3,1,0\n1,0,1.0,1\n", {}, NLI),
    ("a total called n", "id,n,contradiction,neutral,entailment,year\n0,4,,1,3,1999\n1,2,1,1,,2005\n", {}, NLI),
    ("a fourth count", "id,e,n,c,unclear\n0,3,1,0,0\n1,0,1,1,2\n", {}, "unclear may count votes too"),
    ("uneven sums", "id,cat,dog\n0,2,0\n1,0,3\n", {}, "--layout counts"),
    ("uneven sums beside their winners", "id,label,cat,dog\n0,cat,2,0\n1,dog,0,3\n", {}, {"cat": [2, 0], "dog": [0, 3]}),
    ("a label that trails, and a year", "id,label,cat,dog,year\n0,dog,2,0,2019\n1,dog,0,3,2020\n2,cat,1,0,2020\n", {}, {"cat": [2, 0, 1], "dog": [0, 3, 0]}),
    ("a total with a prefix", "id,votes_cat,votes_dog,votes_total\n1,4,1,5\n2,0,3,3\n", {}, r"votes=votes_cat\+votes_dog\n"),
    ("votes by person", '{"id": 0, "votes": {"w1": 4, "w2": 2}}', {}, "labels or people"),
    ("whole percentages", "id,cat,dog\n" + "".join(f"{n},{20 * n},{100 - 20 * n}\n" for n in range(5)), {}, "look like percentages"),
    ("a label called group", "id,group,other\n0,2,0\n1,0,2\n", {}, {"group": [2, 0], "other": [0, 2]}),
    ("letters", "id,a,b,c,e\n0,1,0,2,0\n1,0,2,0,1\n", {}, {"a": [1, 0], "b": [0, 2], "c": [2, 0], "e": [0, 1]}),
    ("ranks", "id,a,b,d\n0,1,2,3\n1,3,1,2\n", {}, "look like ranks"),
    ("counts with no header", "3,1,0\n2,0,2\n0,3,1\n", {}, "looks like a row of data"),
    ("a negative count", "id,e,n,c\n0,1,-1,0\n", {}, "line 2: a negative"),
    ("a count that is NaN", "id,e,n,c\n0,1,0,0\n1,1,NaN,0\n", {}, "line 3: .*NaN"),
    ("a count that is a word", "id,cat,dog\n0,2,1\n1,n/a,1\n", {"labels": "cat,dog"}, "line 3: .*'n/a'"),
    ("thousands", "id;e;n;c\n0;1.000;2;0\n", {}, "line 2: .*thousands"),
    ("a row of totals", "id,e,n,c\n0,3,1,0\n1,0,1,1\nTotal,3,2,1\n", {}, "sum of the others"),
    ("a key twice in a cell", "id,votes\na,\"{'cat': 3, 'cat': 9}\"\n", {}, "'cat' is repeated"),
    ("a label in two spellings", '{"votes": {"cat": 3, "Cat": 9}}', {}, "'Cat' is repeated"),
    ("shares", "id,cat,dog\n0,0.75,0.25\n1,0,1\n", {}, {"cat": [0.75, 0], "dog": [0.25, 1]}),
    ("percentages", "id,cat,dog\n0,75,25\n1,0,100\n", {"layout": "shares"}, {"cat": [0.75, 0], "dog": [0.25, 1]}),
    ("shares that are none", '{"soft_label": {"cat": 0.5, "dog": 0.2}}', {}, "do not sum to 1"),
    ("probabilities beside a label", "id,label,e,n,c\n0,e,.7,.2,.1\n", {}, "or a model's probabilities"),
    ("predictions", '{"id": 0, "label": "e", "logits": [1, 2, 3]}', {}, "gold file comes first"),
    # An item's answers
    ("numbered columns", "pairID\tlabel1\tlabel2\tlabel3\tlabel4\n0\te\te\tn\te\n1\tn\tc\n", {}, NLI),
    ("people beside their labels", "id,worker1,label1,worker2,label2\n0,a,x,b,y\n", {}, {"x": [1], "y": [1]}),
    ("people beside their answers", "id,worker1,answer1,worker2,answer2\n1,ann,cat,bo,cat\n2,bo,dog,ann,dog\n", {}, r"answers=answer1\+answer2"),
    ("a rater under another name", "id,rater1,rater2,Rater (new)\n1,a,a,b\n2,b,b,a\n", {}, "may hold answers too"),
    ("ratings beside a label", "id,label,rating_1,rating_2\n0,pos,5,4\n1,neg,4,5\n", {}, r"answers=rating_1\+rating_2"),
    ("a one-hot label", '{"id": 1, "label": [1, 0]}\n{"id": 2, "label": [0, 1]}', {}, "a number for each label"),
    ("a share as the label", "id,label\n0,0.2\n1,0.6\n2,1\n", {}, "may be a share"),
    ("a missing element", "id,annotations\n0,\"['cat', nan, 'cat']\"\n1,\"['dog', 'dog']\"\n", {}, PETS),
    ("R's list", 'id,annotations\n0,"c(1, 2)"\n', {}, "is no list"),
    ("semicolons around a comma", 'id,annotations\n0,"Yes, sure;No"\n1,No;No\n', {}, {"no": [1, 2], "yes, sure": [1, 0]}),
    ("a person twice in a list", '{"annotations": ["a", "b"], "annotators": ["x", "x"]}', {}, "'x' has answered this item twice"),
    ("statuses by person", '{"annotations": {"a": "cat", "b": "dog"}, "status": {"b": "rejected", "a": "ok"}}', {}, "rejected in status"),
    ("counts under annotations", each_item(lambda n: {"annotations": {"cat": n, "dog": 4 - n}}, range(5)), {}, "labels or people"),
    ("votes found late", each_item(lambda n: {"label": "a"} | ({"all": ["a", "a"]} if n > 900 else {}), range(999)), {}, "all may hold the votes"),
    ("a label and later ones", "id,label,label2,label3\na,dog,cat,fox\nb,dog,dog,cat\n", {}, r"answers=label\+label2\+label3"),
    ("NumPy's print", each_item(lambda own: {"annotations": str(np.array(own))}), {}, NLI),
    ("records", each_item(lambda own: {"annotations": [{"label": a, "ms": 1} for a in own]}), {}, NLI),
    ("Hugging Face's names", with_names(["c", "n", "e"], [{"annotations": [2, 2, 1, 2]}, {"annotations": [1, 0, -1]}]), {}, NLI),
    ("a list beside a label", each_item(lambda own: {"label": "n", "x": own}), {}, "--columns answers=x"),
    ("a list that is named", each_item(lambda own: {"label": "n", "x": own}), {"columns": "answers=x"}, NLI),
    ("counts beside a label", "id,label,n_e,n_n,n_c\n0,e,3,1,0\n1,n,0,1,1\n", {}, "n_e, n_n, n_c may hold"),
    ("people's columns beside a label", "id,label,ann,bea\n0,e,e,n\n1,c,c,c\n", {}, "ann, bea may hold"),
    ("a model's label beside one", "id,label,model\n0,cat,dog\n1,dog,dog\n", {}, {"cat": [1, 0], "dog": [0, 1]}),
    ("misspelt votes", '{"votes": {"e": 1}}\n{"label": "c", "voets": {"n": 2}}', {}, "voets may hold"),
    ("ages among people", "id,ann,bo,age\n0,1,2,34\n1,2,1,58\n", {"layout": "by-item"}, "age may hold no answers"),
    ("a condition on a list", each_item(lambda own: {"all": [*({"label": a, "ok": 1} for a in own), {"label": "c", "ok": 0}]}), {"columns": "answers=all.label", "where": "all.ok=1"}, NLI),
    ("too few people", each_item(lambda own: {"annotations": own, "who": ["a"]}), {"columns": "annotator=who"}, "no value for each answer"),
    # A row for each answer
    ("answers", ANSWERS, {}, NLI),
    ("answers with ids of their own", "id,item_id,rater,gold_label,label\n1,0,a,e,cat\n2,0,b,e,cat\n3,1,a,e,dog\n4,1,b,e,dog\n", {}, PETS),
    ("the item's id under another name", "id,post_id,rater,label\n1,7,a,cat\n2,7,b,cat\n3,8,a,dog\n4,8,b,dog\n", {}, "id=post_id"),
    ("answers with texts and no id", each_answer(lambda q, who, a: {"text": f"Note {q}", "rater": who, "label": a}), {}, PETS),
    ("R's row numbers", '"",image,rater,rating\n1,a,ann,cat\n2,a,bo,cat\n3,b,ann,dog\n4,b,bo,dog\n', {}, "id=image,annotator=rater"),
    ("numbered answers to questions", "id,question,worker,answer\n1,x,a,cat\n2,x,b,cat\n3,y,a,dog\n4,y,b,dog\n", {}, "id=question,annotator=worker"),
    ("half a pair as the id", "context,text,rater,label\nc,A,a,x\nc,B,a,y\nc,B,b,y\nc,A,b,x\n", {}, "no known id"),
    ("one text on two questions", "text,target,rater,label\nA,p,a,x\nA,q,a,y\nA,q,b,y\nA,p,b,x\n", {}, "has answered the item"),
    ("rows with weights", "id,label,count\n0,cat,2\n0,dog,1\n", {"layout": "answers"}, "count may count the votes"),
    ("an answer twice", ANSWERS + "0,A,c\n", {}, "line 8: 'A' has answered the item '0' before"),
    ("the item's label beside the answers", "id,rater,label,mine\n0,a,x,x\n0,b,x,y\n1,a,y,y\n1,b,y,y\n", {}, "label=mine"),
    ("answers with no people and no id", "text,label\nA,cat\nA,dog\nB,dog\nB,dog\n", {}, "--layout answers"),
    ("spam that is flagged", each_answer(lambda q, who, a: {"id": q, "rater": who, "label": a, "is_spam": who == "b"}), {}, "is_spam!=True"),
    ("spam that is wanted", each_answer(lambda q, who, a: {"id": q, "rater": who, "label": a, "is_spam": who == "b"}), {"where": "is_spam=*"}, PETS),
    ("files that were joined", "id,rater,label\n0,a,cat\n1,a,dog\nid,rater,label\n0,b,cat\n1,b,dog\n", {}, PETS),
    ("several ticks", "id,rater,cat,dog\n0,a,x,x\n0,b,x,\n1,a,,x\n", {"layout": "ticks"}, {"cat": [2, 0], "dog": [1, 1]}),
    # Tools' exports
    ("Label Studio", studio(PET), {}, PETS),
    ("Label Studio, two questions", studio(PET, TONE), {}, "answers=annotations.pet"),
    ("Label Studio, one chosen", studio(PET, TONE), {"columns": "answers=annotations.pet"}, PETS),
    ("Label Studio, regions", studio(REGION), {}, "for one region"),
    ("Label Studio, a taxonomy", studio(TAXONOMY), {}, {"pet > cat": [2, 0], "pet > dog": [0, 2]}),
    ("Prodigy", each_answer(lambda q, who, a: prodigy(q, who, accept=[a], answer="accept"), prodigy(0, "c", accept=["dog"], answer="ignore")), {}, PETS),
    ("Prodigy, yes or no", each_answer(yes_or_no), {}, {"accept": [2, 0], "reject": [0, 2]}),
    ("Prodigy, two questions", each_answer(yes_or_no, prodigy(0, "a", label="DOG", answer="reject")), {}, "--where label=CAT"),
    ("Potato", each_answer(potato), {}, "--layout ticks .*answers=label_annotations.pet"),
    ("Potato, as offered", each_answer(potato), {"layout": "ticks", "columns": "answers=label_annotations.pet"}, PETS),
    ("Potato's table", "user,instance_id,displayed_text,pet:::cat,pet:::dog\na,0,A,true,\nb,0,A,true,\na,1,B,,true\nb,1,B,,true\n", {"layout": "ticks"}, PETS),
    ("Mechanical Turk", "HITId,WorkerId,AssignmentStatus,Answer.pet\n" + "".join(f"H{q},{who},Approved,{a}\n" for q, who, a in TWO_BY_TWO) + "H0,c,Rejected,dog\n", {}, PETS),
    # Labels
    ("NA", 'id,annotations\n0,"yes,no,NA"\n', {}, {"no": [1], "yes": [1]}),
    ("NA as a label", 'id,annotations\n0,"yes,no,NA"\n', {"labels": "yes,no,NA"}, {"na": [1], "no": [1], "yes": [1]}),
    ("C and N", "id,label\n0,C\n1,N\n", {}, {"c": [1, 0], "n": [0, 1]}),
    ("minus one", "id,label\n0,1\n1,-1\n", {}, {"-1": [0, 1], "1": [1, 0]}),
    ("hidden labels", "id,label\n0,e\n1,-\n2,-1\n3,hidden\n", {}, {"entailment": [1], "neutral": [0], "contradiction": [0]}),
    ("only hidden labels", "id,label\n0,hidden\n1,-\n", {}, "every label is hidden"),
    ("numbers in order", 'id,annotations\n0,"2,2,1,2"\n1,"1,0,-1"\n', {"labels": "c,n,e"}, NLI),
    ("minus one in no order", "id,label\n0,-1\n1,0\n2,1\n", {"labels": "neg,neu,pos"}, "line 2: .*no place"),
    ("a slip of the pen", "id,label\n0,e\n1,n\n2,c\n3,entialment\n", {}, "line 5: unknown label 'entialment'"),
    ("a label that is dropped", 'id,annotations\n0,"e,e,n,e,unsure"\n1,"n,c"\n', {"map": "unsure="}, NLI),
    ("two labels, with and without a space", each_item(lambda own: {"annotations": own}, [["food,drink", "food"], ["food, drink", "drink"]]), {}, {"drink": [1, 2], "food": [2, 1]}),
    ("a label with a comma", each_item(lambda own: {"annotations": own}, [["yes, surely", "no"]]), {}, {"no": [1], "yes, surely": [1]}),
    ("one label or two", each_item(lambda own: {"annotations": own}, [["yes, surely", "yes"]]), {}, "one label or several"),
    ("one label, as offered", each_item(lambda own: {"annotations": own}, [["yes, surely", "yes"]]), {"labels": 'yes,"yes, surely"'}, {"yes": [1], "yes, surely": [1]}),
    ("two numbers", each_item(lambda own: {"annotations": own}, [["0", "1,0", "1"]]), {}, {"0": [2], "1": [2]}),
    ("decimal commas", "id;rater;label\n0;a;1,0\n0;b;2,5\n", {}, {"1": [1], "2.5": [1]}),
    ("a decimal comma or two numbers", "id;rater;label\n0;a;1\n0;b;1,5\n0;c;5\n", {}, "a number or two labels"),
    ("bins", 'id,annotations\n0,"0,50,99.5,NA"\n', {"bins": [50, 90, 100]}, {"1": [1], "2": [1], "3": [1], "4": [0]}),
    ("bins that fall", "id,label\n0,1\n", {"bins": "9,3"}, "rising numbers"),
    ("too many labels", json.dumps({"votes": dict.fromkeys(range(1001), 1), "id": 0}), {}, "1,000 labels"),
    # Files
    ("a title with a field's name", "Annotations, votes\nid,e,n,c\n0,3,1,0\n1,0,1,1\n", {}, NLI),
    ("a title in brackets", "[Pilot] votes\nid,e,n,c\n0,3,1,0\n1,0,1,1\n", {}, NLI),
    ("the longest title", "Title\n" * 29 + "id,e,n,c\n0,3,1,0\n1,0,1,1\n", {}, NLI),
    ("a title across the sheet", "Exported:,today,\nkey,cat,dog\nx,2,0\ny,0,2\n", {}, PETS),
    ("labels that are fields' names", "ann,bo\nclaim,premise\nclaim,claim\npremise,premise\n", {"layout": "by-item"}, {"claim": [1, 2, 0], "premise": [1, 0, 2]}),
    ("comments", '# votes\n{"votes": {"cat": 2}}\n// more\n{"votes": {"dog": 2}}\n', {}, PETS),
    ("one sheet of notes", workbook([["Read me"]], [["Pets"], [], ["id", "cat", "dog"], [0, 2, 0], [1, 0, 2]]), {}, PETS),
    ("two sheets of tables", workbook([["id", "label"], [0, "a"]], [["id", "label"], [1, "b"]]), {}, "the sheets"),
    ("a zip archive", b"PK\x03\x04zip", {}, "zip archive"),
    ("text above JSON", 'Exported today\n{"id": 0, "label": "e"}\n', {}, "'Exported today' stands above JSON"),
    ("broken JSON Lines", '{"label": "e"}\n\n{"uid": 1,\n', {}, "line 3: broken JSON"),
    ("a broken array", '[\n{"label": "e"}\n,\n{oops}]', {}, "line 4: broken JSON"),
    ("no object", '{"label": "e"}\n[1]\n', {}, "line 2: expected an object"),
    ("deep JSON", '{"uid": ' + "[" * 100_000, {}, "nested too deeply"),
    ("a cut gzip file", gzip.compress(b"id,label\n0,e\n")[:-9], {}, "cut off"),
    ("cut UTF-16", "id,label\n猫,e\n".encode("utf-16")[:-1], {}, "not text"),
    ("a web page", "\n<!DOCTYPE html><p>Not found", {}, "HTML page"),
    ("nothing", "", {}, "empty"),
    ("only a header", "id,e,n,c\n", {}, "no rows"),
    ("a short row", "id,e,n,c\n0,1,0\n", {}, "line 2: 3 cells"),
    ("a long row", "id,label\n0,e\n1,e,n\n", {}, "line 3: 3 cells"),
    ("an open quote", 'id,e,n,c\n"0,1,0,0\n1,1,0,0\n', {}, "line 2: broken CSV"),
    ("a column twice", "id,label,Label\n0,e,n\n", {}, "'label' is repeated"),
    ("damaged Parquet", b"PAR1 and no more", {}, "damaged"),
    ("a repeated id", '{"id": 0, "votes": {"e": 1}}\n{"id": 0, "votes": {"n": 1}}', {}, "line 2: the id '0' is repeated"),
    ("an accent typed in two ways", "id,worker,label\n0,a,thé\n0,b,the\u0301\n1,a,eau\n", {}, {"eau": [0, 1], "thé": [2, 0]}),
    ("a word among counts", "id,cat,dog\n0,#REF!,1\n1,0,4\n2,2,2\n", {}, "line 2: in cat, '#REF!' is no number"),
    ("a word among given counts", "id,cat,dog,ox\n0,2,1,1\n1,?,4,0\n2,2,2,0\n", {"layout": "counts"}, "line 3: in cat, '\\?' is no number"),
    ("labels joined by a space", "id,worker,label\n0,a,cat dog\n0,b,cat\n1,a,dog\n", {}, "line 2: the answer 'cat dog' may be several.*'cat,cat dog,dog'"),
    ("labels joined by a hash", "id,worker,label\n0,a,cat#dog\n0,b,cat\n1,a,dog\n", {}, "may be several"),
    ("a label made of others", "id,worker,label\n0,a,cat dog\n0,b,cat\n1,a,dog\n", {"labels": "cat,cat dog,dog"}, {"cat": [1, 0], "cat dog": [1, 0], "dog": [0, 1]}),
    ("true beside 1", "id,worker,label\n0,a,1\n0,b,TRUE\n1,a,0\n", {}, "line 3: the answer 'TRUE' may mean 1"),
    ("answers joined by spaces", "id,annotations\n0,1 3 3\n1,1 1 3\n", {}, "'1 3 3' may be several"),
    ("an answer on each line", 'id,annotations\n0,"cat\ncat"\n1,"dog\ndog"\n', {}, PETS),
    ("NumPy's scalars", 'id,annotations\n0,"[np.int64(1), np.int64(2)]"\n', {}, {"1": [1], "2": [1]}),
    ("SQL's and SPSS's blanks", "id,rater1,rater2,rater3\n0,cat,cat,\\N\n1,dog,#NULL!,dog\n", {}, PETS),
    ("a survey's code", "id,rater1,rater2\n0,1,-99\n1,2,2\n", {}, "'-99' may mark a missing one.*--gold-map=-99="),
    ("a survey's code, dropped", "id,rater1,rater2\n0,1,-99\n1,2,2\n", {"map": "-99="}, {"1": [1, 0], "2": [0, 2]}),
    ("a slider's 99", "id,rater1,rater2\n0,1,99\n1,2,50\n", {}, {"1": [1, 0], "2": [0, 1], "50": [0, 1], "99": [1, 0]}),
    ("a full stop", "id,rater1,rater2\n0,Cat.,cat\n1,dog,dog\n", {}, "'Cat.' may mean cat.*--gold-map cat.=cat"),
    ("a full stop, mapped", "id,rater1,rater2\n0,Cat.,cat\n1,dog,dog\n", {"map": "cat.=cat"}, PETS),
    ("a wide digit", "id,rater1,rater2\n0,1,\uff11\n1,2,2\n", {}, "may mean 1"),
    ("an exponent", "id,rater1,rater2\n0,1,1e+00\n1,2,2\n", {}, "may mean 1"),
    ("stars", "id,rater1,rater2\n0,*,**\n", {}, {"*": [1], "**": [1]}),
    ("a formula's error", "id,rater1,rater2\n0,cat,#REF!\n1,dog,dog\n", {}, "may mark a missing one"),
    ("two encodings", "id,rater1,rater2\n0,thé,eau\n".encode() + "1,thé,eau\n".encode("cp1252"), {}, "may mean thé"),
    ("pandas' repeated columns", "id,label,label.1,label.2\n0,cat,cat,dog\n1,dog,cat,dog\n", {}, r"right:\n.*answers=label\+label.1\+label.2\n"),
    ("pandas' sizes of groups", "id,label,0\n0,cat,2\n0,dog,1\n1,dog,3\n", {"layout": "answers"}, "0 may count the votes"),
    ("pandas' split", '{"columns": ["cat", "dog"], "index": ["a", "b"], "data": [[2, 0], [0, 2]]}', {}, PETS),
    ("pandas' table", '{"schema": {}, "data": [{"cat": 2, "dog": 0}, {"cat": 0, "dog": 2}]}', {}, PETS),
    ("R's short header", "id\trater1\trater2\n1\ta\tcat\tcat\n2\tb\tdog\tdog\n", {}, "line 2: 4 cells.*names the row"),
    ("a later header with no known name", "key,rater1,rater2\n0,cat,cat\nkey,rater1,rater2\n1,dog,dog\n", {}, PETS),
    ("a later header in capitals", "id,rater1,rater2 \n0,cat,cat\nID,Rater1,Rater2 \n1,dog,dog\n", {}, PETS),
    ("a later header in another order", "id,rater1,rater2\n0,cat,cat\nrater1,id,rater2\ndog,1,dog\n", {}, "line 3: the header comes again"),
    ("a later header among people", "id,ann,bo\n0,cat,cat\nid,ann,bo\n1,dog,dog\n", {}, "--layout by-item\n +2 items, 4 votes"),
    ("a last row in words", RATED + "Moyenne,2,2\n", {}, "'Moyenne' may be no item.*--where 'id!=Moyenne'"),
    ("that row, kept", RATED + "Moyenne,2,2\n", {"where": "id=*"}, {"1": [1] * 10 + [0], "2": [1] * 10 + [2]}),
    ("a pivot table", PIVOT, {}, r"votes=cat\+dog --where 'Row Labels!=Summe'\n +5 items, 15 votes"),
    ("a pivot table as counts", PIVOT, {"layout": "counts"}, "Summe is the sum of the other counts"),
    ("a draft", "unit,judge,pet,status\n0,a,cat,done\n0,b,cat,done\n1,a,dog,done\n1,b,dog,done\n1,c,cat,draft\n", {}, "--where 'status!=draft'\n +2 items, 4 votes"),
    ("Qualtrics' preview", QUALTRICS, {}, r"by-annotator .* --where 'Status!=Survey Preview'\n +2 items, 4 votes"),
    ("Qualtrics' wording", QUALTRICS, {"layout": "by-annotator", "columns": "answers=Q*", "where": "Status=IP Address"}, PETS),
    ("Qualtrics with no dates", "StartDate,ResponseId,Q1,Q2\nx,a,cat,dog\nx,b,cat,dog\n", {"layout": "by-annotator", "columns": "answers=Q*"}, PETS),
    ("a mean among answers", ANSWERS + "Mean,a,e\n", {}, "'Mean' may be no item"),
    ("a total in the first row", "id,e,n,c\nTotal,3,2,1\na,3,1,0\nb,0,1,1\n", {}, "'Total' may be no item"),
    ("four rows of statistics", RATED + "M,1,1\nSD,1,1\nMin,1,1\nMax,2,2\n", {}, "'M', 'SD', 'Min', 'Max' may be no item"),
    ("a code on a scale to 10", "id,rater1,rater2\n0,1,99\n1,10,2\n", {}, "'99' may mark a missing one"),
    ("a scale to -9", "id,rater1,rater2\n0,-9,9\n", {}, {"-9": [1], "9": [1]}),
    ("a doubled word", "id,rater1,rater2\n0,so so,?\n", {}, {"?": [1], "so so": [1]}),
    ("people named as the labels", "a,b\na,b\nb,a\nb,b\n", {"layout": "by-item"}, {"a": [1, 1, 0], "b": [1, 1, 2]}),
    ("a title of three cells", "Pilot, May, Oslo\nkey,rater1,rater2,note\n0,cat,cat,x\n1,dog,dog,y\n", {}, PETS),
    ("an id beside row labels", "id,row_labels,label\n0,x,cat\n1,x,dog\n", {}, {"cat": [1, 0], "dog": [0, 1]}),
    ("GoEmotions", "id,rater_id,example_very_unclear,cat,dog\n0,1,False,1,0\n0,2,False,1,0\n0,3,True,0,0\n1,1,False,0,1\n1,2,False,0,1\n", {}, PETS),
    ("a blank id", "id,label\n0,e\n,n\n", {}, "line 3: id is blank"),
    ("a misspelt column", "id,label\n0,e\n", {"columns": "group=doc"}, "No input has the column doc"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [case[1:] for case in CASES],
    ids=[case[0] for case in CASES],
)
def test_a_file_is_read_rightly_or_refused(content, options, expected):
    file = write("votes", content)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_votes(file, **options)
    else:
        votes = read_votes(file, **options)
        assert dict(zip(votes.labels, votes.counts.T.tolist(), strict=True)) == expected


@pytest.mark.parametrize("text", ["a€.", "Ã©", "😀😀", "“a”", "n/a"])
def test_text_in_utf_8_is_never_taken_for_another_encoding(text):
    assert read_votes(write("votes", f"text,label\n{text},e\n")).texts == [(text,)]


def test_a_windows_1252_byte_may_come_late():
    content = (
        "text,label\n" + "".join(f"{at:999},e\n" for at in range(11_000)) + "3 €,c\n"
    ).encode("cp1252")
    assert read_votes(write("late.csv", content)).texts[-1] == ("3 €",)


def test_a_file_past_the_limit_is_refused_before_it_is_all_unzipped(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 2**23)
    with pytest.raises(InputError, match="over the limit"):
        read_votes(write("bomb.gz", gzip.compress(b"a" * 2**20) * 20 + b"\x1f\x8b damaged"))


def test_without_pyarrow_the_message_names_the_install_command(monkeypatch):
    file = write("gold.parquet", parquet([{"id": 0, "label": "e"}]))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_votes(file)


def test_a_group_is_the_premise_unless_it_is_given():
    table = "id,premise,group,label\n0,A,,e\n1,A,,n\n2,A,g,c\n3,B,g,e\n"
    assert read_votes(write("gold.csv", table)).groups.tolist() == [0, 0, 1, 1]


def test_who_voted_is_kept_with_their_traits():
    table = "id,rater,label,group,ms\n0,Ann,cat,x,5\n0,bo,dog,y,5\n1,ann,dog,X,6\n1,,dog,,7\n"
    file, people = write("votes.csv", table), write("people.csv", "name,age\nBO,30\ncy,40\n")
    votes = read_votes(file, annotators=people)
    assert votes.counts.tolist() == [[1, 1], [0, 2]]
    assert [own.tolist() for own in vars(votes.votes).values()] == [[0, 1, 0], [0, 0, 1], [0, 1, 1]]
    traits = {name: own.tolist() for name, own in votes.annotators.traits.items()}
    assert (votes.annotators.names, traits) == (
        ["Ann", "bo"],
        {"group": ["x", "y"], "age": ["(blank)", "30"]},
    )
    assert "lacks 1 annotator, such as 'Ann'" in votes.warnings[-1]
    with pytest.raises(InputError, match="lacks 2 annotators"):
        read_votes(file, annotators=write("others.csv", "name,age\ncy,40\n"))


def test_a_folder_has_a_file_for_each_annotator():
    write("votes/ann.csv", "ID,Label\n0,cat\n1,dog\n")
    write("votes/bo/done.jsonl", lines([{"id": 1, "label": "dog"}, {"id": 0, "label": "cat"}]))
    with pytest.raises(InputError, match=r"--layout by-annotator\n.*4 votes by 2 annotators"):
        read_votes("votes")
    votes = read_votes("votes", layout="by-annotator")
    assert (votes.annotators.names, votes.counts.tolist()) == (["ann", "bo"], [[2, 0], [0, 2]])
    write("votes/cy.csv", "id,label\n0,cat\n0,dog\n")
    with pytest.raises(InputError, match=r"cy\.csv, line 3: 'cy' has answered"):
        read_votes("votes", layout="by-annotator")


@pytest.mark.parametrize("answers", [["yes", "no", "NA"], ["C", "N"], ["a,b", "a, b", "a", "b"]])
def test_every_purpose_reads_the_same_votes(answers):
    file = write("votes", lines([{"id": 0, "text": "A.", "annotations": answers}]))
    trained, scored = (
        read_examples(file, own, Reading()) for own in (Purpose.TRAIN, Purpose.SCORE)
    )
    assert (trained.labels, trained.counts.tolist()) == (scored.labels, scored.counts.tolist())
    assert len(scored.labels) == 2
