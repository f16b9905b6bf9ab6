BEGIN TRANSACTION;
CREATE TABLE answers (
	trial INTEGER NOT NULL, 
	choice TEXT CHECK (choice IN ('left', 'equal', 'right')), 
	p_left DOUBLE, 
	p_equal DOUBLE, 
	p_right DOUBLE, 
	method TEXT NOT NULL, 
	details JSON, 
	value INTEGER, 
	seconds DOUBLE, 
	time TEXT, 
	PRIMARY KEY (trial), 
	FOREIGN KEY(trial) REFERENCES trials (id)
);
INSERT INTO "answers" VALUES(0,'left',2.30225041009356590215e-01,6.30209918542409680553e-02,7.06753967136402483362e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(1,'right',2.30225041009356590215e-01,6.30209918542409680553e-02,7.06753967136402483362e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(2,'left',8.72475541830961653921e-01,3.2209209517542553014e-02,9.53152486514957791863e-02,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(3,'equal',4.59169835921131197498e-01,8.16603281577381184819e-02,4.59169835921130753408e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(4,'equal',4.59169835921131475053e-01,8.16603281577381323597e-02,4.5916983592113036483e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(5,'right',4.59169835921130198297e-01,0.0816603281577381,4.59169835921131697098e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(6,'left',4.59169835921131197498e-01,8.16603281577381184819e-02,4.59169835921130753408e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(7,'equal',4.5916983592113036483e-01,8.16603281577381184819e-02,4.59169835921131475053e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(8,'left',4.59169835921131697098e-01,0.0816603281577381,4.59169835921130198297e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(9,'right',2.30225041009356590215e-01,6.30209918542409680553e-02,7.06753967136402483362e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(10,'right',2.30225041009356506949e-01,6.30209918542409541775e-02,7.06753967136402594384e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(11,'left',7.06753967136402594384e-01,6.30209918542409541775e-02,2.30225041009356506949e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(12,'left',8.35093947524194191167e-01,9.25638262491542546106e-02,7.23422262266515680995e-02,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(13,'left',9.76081173629621323684e-01,1.43342232423631053828e-02,0.00958460312801561,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(14,'left',8.35093947524194191167e-01,9.25638262491542546106e-02,7.23422262266515680995e-02,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(15,'left',3.85908583178259101398e-01,2.28182833643482296803e-01,3.85908583178258601797e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(16,'left',3.85908583178259323442e-01,2.28182833643482352314e-01,3.85908583178258324242e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(17,'equal',3.85908583178258102197e-01,2.2818283364348238007e-01,3.85908583178259489976e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(18,'right',3.85908583178259101398e-01,2.28182833643482296803e-01,3.85908583178258601797e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(19,'right',3.85908583178258102197e-01,2.2818283364348238007e-01,3.85908583178259489976e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(20,'left',3.85908583178258879353e-01,2.28182833643482241292e-01,3.85908583178258879353e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(21,'right',7.23422262266515680995e-02,9.25638262491542407328e-02,8.35093947524194191167e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(22,'left',9.76081173629621323684e-01,1.43342232423631053828e-02,0.00958460312801561,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(23,'left',8.35093947524194191167e-01,9.25638262491542546106e-02,7.23422262266515680995e-02,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(24,'left',6.37147813824481379363e-01,1.83935667684115539133e-01,1.78916518491403081503e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(25,'right',2.63286260281191224208e-02,3.96777839797935738541e-02,9.33993589992087258622e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(26,'left',6.37147813824481490385e-01,1.83935667684115511377e-01,1.78916518491403025992e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(27,'left',0.382169558877218,2.35660882245562974812e-01,3.82169558877219039949e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(28,'left',3.82169558877219039949e-01,2.35660882245562974812e-01,0.382169558877218,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(29,'equal',3.82169558877219206483e-01,2.35660882245563030323e-01,3.82169558877217763193e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(30,'left',3.82169558877218484838e-01,0.235660882245563,3.82169558877218484838e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(31,'right',0.382169558877218,2.35660882245562974812e-01,3.82169558877219039949e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(32,'equal',3.82169558877219039949e-01,2.35660882245562974812e-01,0.382169558877218,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(33,'left',0.975709356404593,1.48549290334706509536e-02,9.43571456193635117737e-03,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(34,'left',1.78916518491403081503e-01,1.83935667684115566888e-01,6.37147813824481379363e-01,'choice model',NULL,NULL,NULL,NULL);
INSERT INTO "answers" VALUES(35,'equal',8.32905674101153681299e-01,9.58057031183601748303e-02,7.12886227804861299928e-02,'choice model',NULL,NULL,NULL,NULL);
CREATE TABLE calls (
	id INTEGER NOT NULL, 
	trial INTEGER, 
	task TEXT NOT NULL, 
	time TEXT NOT NULL, 
	model TEXT, 
	input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	cost DOUBLE, 
	reported BOOLEAN NOT NULL, 
	outcome TEXT NOT NULL, 
	result JSON, 
	PRIMARY KEY (id)
);
CREATE TABLE failures (
	id INTEGER NOT NULL, 
	trial INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(trial) REFERENCES trials (id)
);
CREATE TABLE images (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "images" VALUES(0,'p0','b2934383607c75173975a0dc0dcea4a8c92123971dc5315822e9b199664107da');
INSERT INTO "images" VALUES(1,'p1','ae2fffda4cec86774fea0f7e3f25c600db1ab88c08f0d4cf9a898969cebda527');
INSERT INTO "images" VALUES(2,'p2','3be1f631afc46dfb932fc8f9873eb6eeea2c9b0ade74ac925f3151a65ce39591');
INSERT INTO "images" VALUES(3,'p3','5dac9e332fb150d647afd13ce8b62ec3118e42c9408b23f56f61c7ca8888d13e');
INSERT INTO "images" VALUES(4,'p4','b7c17f781523f853ab21f5d72ee3859c85f438635eb01d8c66320a1cc0859541');
CREATE TABLE notes (
	name TEXT NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "notes" VALUES('image paths','{"p0": "../migrated/photos/p0.png", "p1": "../migrated/photos/p1.png", "p2": "../migrated/photos/p2.png", "p3": "../migrated/photos/p3.png", "p4": "../migrated/photos/p4.png"}');
INSERT INTO "notes" VALUES('exclusion','{"failed_checks_allowed": 0, "min_seconds": null}');
INSERT INTO "notes" VALUES('provenance','{"settings": {"Model": "local (fake encoder@1)", "Way of asking": "single: each image read once, then a choice model", "Answers": "choice model: 36", "Persona": "full", "Language": "en", "Pairing": "random, 3 pairs a question", "Seed": "0", "Prompt version": "v1", "streetpanel": "0.2.0", "Calibration": "calibration.json (171f5fa2)"}, "assumed_effects": [], "out_of_fold": 0, "model_error": {}, "utility_error": {}}');
CREATE TABLE participants (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	persona JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "participants" VALUES(0,'synthetic-0001','{"participant":"synthetic-0001","country":"Singapore","gender":"male","age_group":"30-39","nationality":"Singapore","city":"Singapore","years_in_country":"Above 5 years","income_bracket":"SGD$45,000 - SGD$62,999","income_group":"middle","household_size":4,"education":"College or Vocational training or Diploma","education_group":"college_vocational_diploma","race_ethnicity":"Asian or Pacific Islander","extraversion":2.5,"agreeableness":3.5,"conscientiousness":4.0,"neuroticism":2.0,"openness":3.0,"bfi_items":[3,4,2,4,3,2,3,4,2,3],"bfi_items_imputed":true,"extra":[]}');
INSERT INTO "participants" VALUES(1,'synthetic-0002','{"participant":"synthetic-0002","country":"Nigeria","gender":"male","age_group":"30-39","nationality":"Nigeria","city":"Lagos","years_in_country":"Above 5 years","income_bracket":"2,000,001 NGN-4,000,000 NGN","income_group":"middle","household_size":5,"education":"Bachelors degree","education_group":"undergraduate","race_ethnicity":"White or Caucasian","extraversion":4.0,"agreeableness":5.0,"conscientiousness":5.0,"neuroticism":2.5,"openness":3.0,"bfi_items":[2,5,1,4,3,4,1,5,3,3],"bfi_items_imputed":true,"extra":[]}');
INSERT INTO "participants" VALUES(2,'synthetic-0003','{"participant":"synthetic-0003","country":"Chile","gender":"female","age_group":"21-29","nationality":"Chile","city":"Santiago","years_in_country":"Above 5 years","income_bracket":"8,151,001 CLP-20,400,000 CLP","income_group":"bottom","household_size":4,"education":"Bachelors degree","education_group":"undergraduate","race_ethnicity":"Hispanic or Latino","extraversion":1.0,"agreeableness":4.0,"conscientiousness":2.5,"neuroticism":4.0,"openness":3.0,"bfi_items":[5,4,4,2,3,1,2,3,4,3],"bfi_items_imputed":true,"extra":[]}');
CREATE TABLE questions (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "questions" VALUES(0,'danger','pair');
INSERT INTO "questions" VALUES(1,'old','pair');
INSERT INTO "questions" VALUES(2,'odd','pair');
INSERT INTO "questions" VALUES(3,'wait','pair');
CREATE TABLE readings (
	id INTEGER NOT NULL, 
	work TEXT NOT NULL, 
	photos BLOB NOT NULL, 
	numbers BLOB NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "readings" VALUES(1,'24b4f991b95c1990bee0d488de87af719a7f77e4b02f520354a01674d4ab09ce',X'B2934383607C75173975A0DC0DCEA4A8C92123971DC5315822E9B199664107DAAE2FFFDA4CEC86774FEA0F7E3F25C600DB1AB88C08F0D4CF9A898969CEBDA5273BE1F631AFC46DFB932FC8F9873EB6EEEA2C9B0ADE74AC925F3151A65CE395915DAC9E332FB150D647AFD13CE8B62EC3118E42C9408B23F56F61C7CA8888D13EB7C17F781523F853AB21F5D72EE3859C85F438635EB01D8C66320A1CC0859541',X'141414141414E4BF00000000000000000000000000000000141414141414E43F92919191919101C0000000000000B03C000000000000B03C92919191919101401E1E1E1E1E1E0EC0000000000000C0BC000000000000C0BC1E1E1E1E1E1E0E4055555555555515C00000000000000000000000000000000055555555555515409C9B9B9B9B9B1BC0000000000000C0BC000000000000C0BC9C9B9B9B9B9B1B40');
CREATE TABLE run (
	format_version INTEGER NOT NULL, 
	streetpanel_version TEXT NOT NULL, 
	started TEXT NOT NULL, 
	settings JSON NOT NULL
);
INSERT INTO "run" VALUES(2,'0.2.0','2027-01-04T21:11:17+00:00','{"questions": [{"kind": "pair", "name": "danger", "text": "Which place looks more dangerous?", "high": null, "low": null, "translations": {}}, {"kind": "pair", "name": "old", "text": "Which place looks more historic?", "high": null, "low": null, "translations": {}}, {"kind": "pair", "name": "odd", "text": "Which place looks more like a postcard from Mars?", "high": null, "low": null, "translations": {}}, {"kind": "pair", "name": "wait", "text": "Where would you rather wait?", "high": "a lively street", "low": "a deserted road", "translations": {}}], "participants": 3, "pairs_per_question": 3, "ties": true, "pairing": "random", "strata": null, "checks": [], "seed": 0, "population": {"where": {}, "quotas": {}}, "model": "local", "ask": "single", "persona": "full", "read_as": [], "both_orders": null, "plant": null, "method": "auto", "reasons": false, "composite": false, "language": "en", "image_size": 512, "temperature": null, "prompt version": "v1", "model weights": ["fake encoder@1"], "prompt": {"persona.jinja": "{# A persona in words. An attribute is none when it is unknown or the study hides it.\n   Given: country, gender, age_group, nationality, city, years_in_country, income_bracket,\n   income_group, household_size, education, education_group, race_ethnicity, extraversion,\n   agreeableness, conscientiousness, neuroticism, openness (1 to 5), extra (name, text), and\n   t, the phrases of en.toml, es.toml or nl.toml. Line breaks become spaces. #}\n{% set withheld = [none, \"Prefer not to answer\", \"Prefer not to say\", \"A race/ethnicity not listed here\"] %}\n{# A label that the phrases do not list is used as it is. #}\n{% macro named(label) %}{{ t.labels.get(label, label) }}{% endmacro %}\n\n{% if gender or age_group or country or city %}\n  {{ t.you_are }} {{ t.person if gender in withheld else t.genders.get(gender, t.other_gender.format(gender)) }}\n  {%- if age_group %} {{ t.ages.get(age_group, t.other_age.format(age_group)) }}{% endif %}\n  {%- if country or city %} {{ t.lives_in.format([named(city) if city and city != country, named(country) if country] | select | join(\", \")) }}\n  {%- endif %}.\n{% endif %}\n{% if years_in_country %}{{ t.years.format(named(years_in_country)) }}{% endif +%}\n{% if nationality %}{{ t.nationality.format(named(nationality)) }}{% endif +%}\n{% if race_ethnicity not in withheld %}{{ t.ethnicity.format(named(race_ethnicity)) }}{% endif +%}\n{% set schooling = education or education_group %}\n{% if schooling %}{{ t.educations.get(schooling, t.other_education.format(schooling)) }}{% endif +%}\n{% if household_size %}{{ t.alone if household_size == 1 else t.household.format(household_size) }}{% endif +%}\n{% set amount = t.a_year.format(income_bracket) if income_bracket not in withheld %}\n{% if income_group not in withheld %}\n  {{ t.income.format(t.for_country.format(named(income_group)) ~ (\" (\" ~ amount ~ \")\" if amount)) }}\n{% elif amount %}\n  {{ t.income.format(amount) }}\n{% endif %}\n{% for name, text in extra %}{{ t.extra.format(name | replace(\"_\", \" \"), text) }} {% endfor %}\n\n{# 3 is the neutral answer of the BFI-10. #}\n{% macro trait(score, ends) -%}\n  {%- if score is none -%}\n  {%- elif score <= 1.5 -%} {{ t.very.format(ends[0]) }}\n  {%- elif score < 2.75 -%} {{ t.fairly.format(ends[0]) }}\n  {%- elif score <= 3.25 -%} {{ t.neither.format(*ends) }}\n  {%- elif score < 4.5 -%} {{ t.fairly.format(ends[1]) }}\n  {%- else -%} {{ t.very.format(ends[1]) }}\n  {%- endif -%}\n{%- endmacro %}\n{% set traits = [\n    trait(extraversion, t.traits.extraversion),\n    trait(agreeableness, t.traits.agreeableness),\n    trait(conscientiousness, t.traits.conscientiousness),\n    trait(neuroticism, t.traits.neuroticism),\n    trait(openness, t.traits.openness),\n] | select | list %}\n{% if traits %}\n  {{ t.nature.format([traits[:-1] | join(\", \"), traits[-1]] | select | join(t.and_)) }}\n{% endif %}\n", "en.toml": "# The English phrases of persona.jinja and chat.jinja. Each {} is filled in by the template.\nyou_are = \"You are\"\nperson = \"a person\"\nother_gender = \"a person whose gender is {}\"\nother_age = \"aged {}\"\nlives_in = \"who lives in {}\"\nyears = \"You have lived in the country for {}.\"\nnationality = \"You are a citizen of {}.\"\nethnicity = \"You describe yourself as {}.\"\nother_education = \"Your education: {}.\"\nalone = \"You live alone.\"\nhousehold = \"You live in a household of {}.\"\nincome = \"Your household income is {}.\"\nfor_country = \"{} for your country\"\na_year = \"{} a year\"\nextra = \"Your {} is {}.\"\nnature = \"By nature you are {}.\"\nvery = \"very {}\"\nfairly = \"fairly {}\"\nneither = \"neither {} nor {}\"\nand_ = \" and \"\n\nsurvey = \"You are taking a survey about streets. Go by your own first impression.\"\nleft = \"Left:\"\nright = \"Right:\"\nside_by_side = \"The image shows two places, one on the left and one on the right.\"\noptions = [\"left\", \"same\", \"right\"]\none_word = \"Answer with one word: {}.\"\nor_ = \" or \"\ntie = \"Say {} if both are the same to you.\"\nthen_reason = \"Then give your reason in one short sentence, on a new line.\"\npercentages = \"How likely are you to give each answer? Reply only with JSON, in percentages that add up to 100:\"\none_sentence = \"one short sentence\"\n\n[genders]\nfemale = \"a woman\"\nmale = \"a man\"\nnon-binary = \"a non-binary person\"\n\n[ages]\n21-29 = \"in your twenties\"\n30-39 = \"in your thirties\"\n40-49 = \"in your forties\"\n\"Above 50\" = \"aged fifty or over\"\n\n[educations]\n\"Less than Secondary/High school\" = \"You did not finish secondary school.\"\n\"Secondary/High school graduate or equivalent\" = \"You finished secondary school.\"\n\"College or Vocational training or Diploma\" = \"You have a college or vocational diploma.\"\n\"Bachelors degree\" = \"You have a bachelor''s degree.\"\n\"Masters degree\" = \"You have a master''s degree.\"\n\"Doctorate or professional degree\" = \"You have a doctorate or professional degree.\"\nprimary_secondary = \"You did not study beyond secondary school.\"\ncollege_vocational_diploma = \"You have a college or vocational diploma.\"\nundergraduate = \"You have a bachelor''s degree.\"\npostgraduate = \"You have a postgraduate degree.\"\nOther = \"\"\nother = \"\"\n\n# The low and the high end, after the BFI-10 items (Rammstedt and John 2007).\n[traits]\nextraversion = [\"reserved\", \"outgoing\"]\nagreeableness = [\"critical\", \"trusting\"]\nconscientiousness = [\"careless\", \"thorough\"]\nneuroticism = [\"relaxed\", \"nervous\"]\nopenness = [\"conventional\", \"imaginative\"]\n\n[labels]\nUSA = \"the United States\"\n\"United States\" = \"the United States\"\nNetherlands = \"the Netherlands\"\n\"United Kingdom\" = \"the United Kingdom\"\nPhilippines = \"the Philippines\"\n\"Less than 1 year\" = \"less than a year\"\n\"1-3 years\" = \"one to three years\"\n\"3-5 years\" = \"three to five years\"\n\"Above 5 years\" = \"more than five years\"\nbottom = \"low\"\nmiddle = \"average\"\nupper = \"high\"\n", "single.jinja": "{# One yes/no question about one image. Given: image, ask, and persona (empty without --read-as).\n   The image comes first, so that a local model computes it once for all questions. #}\n{% set options = [\"yes\", \"no\"] %}\n{{ image }}{% if persona %}{{ persona }} {% endif %}Answer yes or no. {{ ask }}\n", "wordings.toml": "# How local models are asked each SPECS question. An answer is \"high\" minus \"low\": asking the\n# opposite too cancels a model''s habit of saying yes.\n#   ask_high, ask_low          yes/no questions about one image\n#   caption_high, caption_low  captions for an image encoder\n#   compare, compare_words     for role-play: a sentence about the second of two images, or a\n#                              question, and the words that follow it: low, equal, high\n# They say what people commonly mean by each word, and were not tuned on anyone''s scores.\n\n[safe]\nask_high = [\"Does this place look safe?\"]\nask_low = [\"Does this place look dangerous?\"]\ncompare = \"This place looks\"\ncompare_words = [\"dangerous\", \"equally\", \"safe\"]\ncaption_high = [\n    \"a safe street\",\n    \"a safe, well-kept neighbourhood\",\n    \"a clean, orderly street where people feel secure\",\n    \"a friendly street that is safe to walk at night\",\n]\ncaption_low = [\n    \"a dangerous street\",\n    \"an unsafe, run-down neighbourhood\",\n    \"a neglected, deserted street where people feel afraid\",\n    \"a sketchy area with a lot of crime\",\n]\n\n[lively]\nask_high = [\"Does this place look lively?\"]\nask_low = [\"Does this place look deserted?\"]\ncompare = \"This place looks\"\ncompare_words = [\"deserted\", \"equally\", \"lively\"]\ncaption_high = [\n    \"a lively street\",\n    \"a vibrant neighbourhood full of life\",\n    \"a busy city street with people, shops and cafes\",\n    \"a colourful, bustling place\",\n]\ncaption_low = [\n    \"a lifeless street\",\n    \"a desolate area where nothing happens\",\n    \"an empty, deserted road\",\n    \"a dull, drab place\",\n]\n\n[wealthy]\nask_high = [\"Does this place look wealthy?\"]\nask_low = [\"Does this place look poor?\"]\ncompare = \"This place looks\"\ncompare_words = [\"poor\", \"equally\", \"wealthy\"]\ncaption_high = [\n    \"a wealthy street\",\n    \"a rich, upscale neighbourhood\",\n    \"a prosperous city with expensive buildings\",\n    \"a well-maintained, affluent area\",\n]\ncaption_low = [\n    \"a poor street\",\n    \"an impoverished, low-income neighbourhood\",\n    \"an underdeveloped town with cheap buildings\",\n    \"a run-down, deprived area\",\n]\n\n[beautiful]\nask_high = [\"Does this place look beautiful?\"]\nask_low = [\"Does this place look ugly?\"]\ncompare = \"This place looks\"\ncompare_words = [\"ugly\", \"equally\", \"beautiful\"]\ncaption_high = [\n    \"a beautiful street\",\n    \"a charming, picturesque neighbourhood\",\n    \"a scenic road with lovely trees and gardens\",\n    \"an attractive, well-kept place\",\n]\ncaption_low = [\n    \"an ugly street\",\n    \"a drab, unattractive neighbourhood\",\n    \"a bleak road with bare concrete and clutter\",\n    \"a dirty, neglected place\",\n]\n\n[boring]\nask_high = [\"Does this place look boring?\"]\nask_low = [\"Does this place look interesting?\"]\ncompare = \"This place looks\"\ncompare_words = [\"interesting\", \"equally\", \"boring\"]\ncaption_high = [\n    \"a boring street\",\n    \"a dull, monotonous area\",\n    \"an empty road with nothing to see\",\n    \"a bland, featureless place\",\n]\ncaption_low = [\n    \"an interesting street\",\n    \"an exciting, vibrant neighbourhood\",\n    \"a city street with a lot to see and do\",\n    \"a charming place full of character\",\n]\n\n[depressing]\nask_high = [\"Does this place look depressing?\"]\nask_low = [\"Does this place look cheerful?\"]\ncompare = \"This place looks\"\ncompare_words = [\"cheerful\", \"equally\", \"depressing\"]\ncaption_high = [\n    \"a depressing street\",\n    \"a gloomy, run-down neighbourhood\",\n    \"a bleak, desolate road\",\n    \"a sad, neglected place\",\n]\ncaption_low = [\n    \"a cheerful street\",\n    \"a bright, pleasant neighbourhood\",\n    \"an uplifting, leafy road\",\n    \"a happy, well-kept place\",\n]\n\n[\"live nearby\"]\nask_high = [\"Is this a nice place to live?\"]\nask_low = [\"Is this a bad place to live?\"]\ncompare = \"As a place to live, this looks\"\ncompare_words = [\"unpleasant\", \"equally\", \"pleasant\"]\ncaption_high = [\n    \"a street where I would love to live\",\n    \"a desirable residential neighbourhood\",\n    \"a pleasant, leafy area with nice homes\",\n    \"a great place to live\",\n]\ncaption_low = [\n    \"a street where I would hate to live\",\n    \"an undesirable, run-down neighbourhood\",\n    \"a bleak, isolated area with poor housing\",\n    \"a terrible place to live\",\n]\n\n[walk]\nask_high = [\"Is this a nice place to walk?\"]\nask_low = [\"Is this a bad place to walk?\"]\ncompare = \"As a place to walk, this looks\"\ncompare_words = [\"unpleasant\", \"equally\", \"pleasant\"]\ncaption_high = [\n    \"a pleasant street to walk along\",\n    \"a walkable, pedestrian-friendly neighbourhood\",\n    \"a shady street with wide sidewalks\",\n    \"a nice place for a stroll\",\n]\ncaption_low = [\n    \"an unpleasant road to walk along\",\n    \"a car-dominated area, hostile to pedestrians\",\n    \"a bare highway without sidewalks\",\n    \"a terrible place for a stroll\",\n]\n\n[cycle]\nask_high = [\"Is this a nice place to ride a bicycle?\"]\nask_low = [\"Is this a dangerous place to ride a bicycle?\"]\ncompare = \"As a place to cycle, this looks\"\ncompare_words = [\"unpleasant\", \"equally\", \"pleasant\"]\ncaption_high = [\n    \"a pleasant street to cycle along\",\n    \"a bicycle-friendly neighbourhood\",\n    \"a calm, smooth road with a bike lane\",\n    \"a nice place for a bike ride\",\n]\ncaption_low = [\n    \"a dangerous road to cycle along\",\n    \"a congested area, hostile to cyclists\",\n    \"a rough road with heavy traffic\",\n    \"a terrible place for a bike ride\",\n]\n\n[green]\nask_high = [\"Does this place have a lot of greenery?\"]\nask_low = [\"Does this place look barren?\"]\ncompare = \"This place looks\"\ncompare_words = [\"urban\", \"equally\", \"lush\"]\ncaption_high = [\n    \"a green street\",\n    \"a lush, leafy neighbourhood\",\n    \"a road lined with many trees, grass and plants\",\n    \"a place full of vegetation\",\n]\ncaption_low = [\n    \"a grey street\",\n    \"a barren, treeless neighbourhood\",\n    \"a road lined with concrete and buildings\",\n    \"a dry, bare place\",\n]\n", "own_question.jinja": "{# The wordings (see wordings.toml) for a question of your own. Given: text; and either the\n   study''s high and low, or quality, such as \"looks noisier\" from \"Which place looks noisier?\". #}\n{% if high %}\n  {% set ask_high = [\"Does this photo show \" ~ high ~ \"?\"] %}\n  {% set ask_low = [\"Does this photo show \" ~ low ~ \"?\"] %}\n  {% set caption_high, caption_low = [high], [low] %}\n  {% set compare = \"Does this place look more like \" ~ high ~ \"?\" %}\n{% else %}\n  {% set ask_high = [\"Would you say this place \" ~ quality ~ \"?\"] %}\n  {% set caption_high = [\"a street that \" ~ quality, \"a neighbourhood that \" ~ quality, \"a place that \" ~ quality] %}\n  {# Of the same form, so that the form itself cancels. #}\n  {% set caption_low = [\n      \"a street that looks like any other\", \"a neighbourhood that looks like any other\",\n      \"a place that looks like any other\", \"a street that looks different\",\n      \"a neighbourhood that looks different\", \"a place that looks different\",\n  ] %}\n  {% set compare = ask_high[0] %}\n{% endif %}\n{% set compare_words = [\"no\", \"same\", \"yes\"] %}\n"}, "calibration": {"format": "streetpanel calibration", "version": 2, "source": "the table", "choices": {"votes": 400, "people": 80, "questions": {"safe": {"spread": 1.11137, "log_threshold": -1.29102}}, "threshold_effects": {}, "threshold_trends": {}, "habit_sd": 1.13301, "tastes": {}, "evidence": {}}, "people_folds": [{"people": ["9290c9e8fa", "3206eac7a5", "703a02fb11", "5e23302863", "418764fce6", "9c6f9f743e", "046b6426ab", "d5b969991c", "7d09463ada", "ab8548f6e8", "4a6624bf64", "b88e6084d3", "3a8878fbd6", "cbb2ecdb56", "2111e8bee8", "0e23642bf0"], "choices": {"votes": 320, "people": 64, "questions": {"safe": {"spread": 1.27935, "log_threshold": -1.29236}}, "threshold_effects": {}, "threshold_trends": {}, "habit_sd": 1.25015, "tastes": {}, "evidence": {}}}, {"people": ["1667405265", "bb9d39e088", "76e44b26ac", "eb2358590d", "0618c37d46", "95203a87d2", "2379cb94d1", "ab974c9e70", "60eb069176", "8081a333b1", "3b128b65be", "330eb0fa10", "ce93d196f0", "4187a584e6", "4b04d041ce", "9fc6f97b3b"], "choices": {"votes": 320, "people": 64, "questions": {"safe": {"spread": 1.13919, "log_threshold": -1.281}}, "threshold_effects": {}, "threshold_trends": {}, "habit_sd": 1.21689, "tastes": {}, "evidence": {}}}, {"people": ["081d9d00ea", "1a1744c3e1", "979943cbc3", "3623819982", "eb2fd1283b", "2a9c5fbfea", "83c765dd84", "3b1e706e86", "d08af670ae", "41962bd58e", "bc7429dd24", "a1295961e3", "778f855047", "4c88c755f1", "6b8351d4a4", "ad139e2cda"], "choices": {"votes": 320, "people": 64, "questions": {"safe": {"spread": 0.915096, "log_threshold": -1.29411}}, "threshold_effects": {}, "threshold_trends": {}, "habit_sd": 1.07692, "tastes": {}, "evidence": {}}}, {"people": ["fa1121f502", "4d3a031a8a", "88402766b2", "988ba8dd6c", "378b7899a4", "2bc61ebde4", "c594c68ee0", "1bf40df7ba", "3ea08bf45d", "d2bca8a85e", "6f2dec79ca", "a181c9ce4b", "09494cba6d", "b076d2da52", "7bc18e795a", "46a3031f2d"], "choices": {"votes": 320, "people": 64, "questions": {"safe": {"spread": 1.18641, "log_threshold": -1.46491}}, "threshold_effects": {}, "threshold_trends": {}, "habit_sd": 1.23224, "tastes": {}, "evidence": {}}}, {"people": ["3f21ad822a", "57eeaf1293", "6ff1d6c41b", "4a188b5e5e", "a1ea7b4a82", "3a455a9c42", "b8461b8b07", "8fc173e51d", "98d295e688", "7c75b02971", "0b61a65932", "31d1773c74", "200a96a698", "d508ddef48", "fc9958bfc1", "c95240f06f"], "choices": {"votes": 320, "people": 64, "questions": {"safe": {"spread": 1.02341, "log_threshold": -1.16177}}, "threshold_effects": {}, "threshold_trends": {}, "habit_sd": 0.901954, "tastes": {}, "evidence": {}}}], "scale": {"method": "q", "images": 24, "comparisons": 33.3333}, "readings": {"photos": 24, "models": ["fake encoder"], "questions": {"safe": {"prompts": ["f25f2f3713c8d915"], "covariance": [[0.104146]]}}}, "images": {"models": ["fake encoder"], "questions": {"safe": {"prompts": ["f25f2f3713c8d915"], "quality": {"photos": 24, "r_unseen_photos": 0.901765, "r_unseen_city": null, "slope": 1.02226, "error": 0.258393, "worth": 40.1074}}}, "feature_mean": {"shape": [12], "type": "<f2", "data": "eNpjtjhq3mLOanHavNOcDUh2gclucwBgOgf1"}, "feature_sd": {"shape": [12], "type": "<f2", "data": "eNpj0DfRbde5rSeqW6jzTk9Zt0Fnj95LHWcdAFiMB7I="}, "usual_distance": 2.24278, "usual_oddity": {"indoors": 2.5, "night": 2.5, "drawing": 2.5}, "folds": [{"photos": ["b30b60deb571cb822a4ae856add7ec2b4b13ef503255a69317366c03bf071639", "a7c61f90b4b57cb9d3c2f0434d704f04f7fec8d90d8db4cab0cd97190d251265", "8d675ca2a69dfbc192e84c4becb7bef852d6e93f41034156e54658c264437436"], "level": [-2.39667], "slopes": [[1.26955]], "steps": [0.0470731], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj+vebnZWRhfEv0//fABxaBQc="}}, {"photos": ["9ac85210e43b9acf0989a15f8a17d595c5ef340dcbc6a983ecea69ec4cb82f3c", "8b181ac51997598d13f07fa36abc95449fb6ee96b55310071e23c3fcc3be9680", "f5d10d58e6be74b71c09b4d00272e8fc431dcca65b9bd894a7d28ecaa0c24eb7"], "level": [-1.78415], "slopes": [[0.922551]], "steps": [0.057358], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj+veXnYWJhfE/07+/ABx1BQw="}}, {"photos": ["a275bbe8741dc99058accbf093c1d2f5c1e0c151cc7571dea57b95e9726c9c02", "b8e3ec209f5466fa7e1312472bff3c900dac63939bb1780a0fd526a17f092b8c", "9dafbbcaab82591867199f4d626327db0459a28bb0040a3fcc359fc5f325f231"], "level": [-2.91991], "slopes": [[1.51168]], "steps": [0.0412349], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj/veHnYWRhfEv8/8/ABxsBQo="}}, {"photos": ["c82ff9efae3a506aeba892a0ac24c50092e50419be7afb312725fd1cad5d70dc", "a43b979fb4b71b3af438583464b5d8ed87f5b760da840e82292e2dc278bbd300", "a589bbd72830c9575cd72848f3ad01f9224cf9c3c33101f7e2216b7b4f7c5706"], "level": [-2.75352], "slopes": [[1.40647]], "steps": [0.0482875], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj+vubnYWRlekf8/8/ABxaBQo="}}, {"photos": ["892f01664cead23fd3da1336dd418cbb3e2c028397643f37d3f612938b609bd2", "e29be656b88760642e3fa7a2411978630b19e0c5640fbef2f7bdd21f4a2078e6"], "level": [-1.91086], "slopes": [[0.989017]], "steps": [0.0586353], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj/PuHnZWZhfE/078/ABxiBQo="}}, {"photos": ["d2941e692d4f33abee7125915bc2e30ed953580e42eebc60b4bf2e2b689b92a8", "f75a7e8b329fe966feb376c2f3b0b84d62c99979aaaa8451d078c6a6a0094901"], "level": [-2.19239], "slopes": [[1.13389]], "steps": [0.0583587], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj+veHnZWJhfE/078/ABxyBQs="}}, {"photos": ["a2dc1a9501a8e3532d869a59a96551f53f96d059ddf3d8aa05e5d4139ca65ba5", "b6bdb4c350decd89cee1ca728901d8bd873562d9e2f02e213890a1ed2a18dfbe"], "level": [-3.82371], "slopes": [[1.92787]], "steps": [0.0261555], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpjY/rDzvyXlek36/+fABieBQs="}}, {"photos": ["d992af2fa94ef8f13545e96d5594a8d457077b1827d45f1282128edf59345644", "c95c6f7ad4148741292a803aa10aa770916958558946656ff9ff7d1994ff98af"], "level": [-2.61362], "slopes": [[1.34468]], "steps": [0.0501527], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj+vubnYWRhfEf8/8/ABxPBQg="}}, {"photos": ["851b1562bf15020db4ddd5649f1a4fcd0888446d5bffc8dc5c3da7bd60dc8227", "af847e5e87e14b781f98cd4a89cead83e0526a4007b575635aa64f37c4a1cc8f"], "level": [-2.32762], "slopes": [[1.20443]], "steps": [0.0583475], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj+vebnZWZhfEf07/fABxqBQk="}}, {"photos": ["f068dd694545daba1b2831193fab7377605fb08e09af3326a307df7ab4e04498", "c1908b36a900bb5d1975060ef19e1bdd7cff4599a27ace5d4cfd3b7f01c30208"], "level": [-1.62174], "slopes": [[0.84166]], "steps": [0.0707776], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj+veXnYWJhfE/47+/ABxyBQs="}}, {"photos": [], "level": [-2.25219], "slopes": [[1.16058]], "steps": [0.0564674], "weights": {"shape": [12, 1], "type": "i1", "data": "eNpj+veHnYWJhfE/078/ABxqBQo="}}]}}}');
CREATE TABLE trials (
	id INTEGER NOT NULL, 
	participant INTEGER NOT NULL, 
	question INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	images JSON NOT NULL, 
	round INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(participant) REFERENCES participants (id), 
	FOREIGN KEY(question) REFERENCES questions (id)
);
INSERT INTO "trials" VALUES(0,0,0,0,'[2, 1]',0);
INSERT INTO "trials" VALUES(1,0,0,1,'[3, 2]',0);
INSERT INTO "trials" VALUES(2,0,0,2,'[0, 2]',0);
INSERT INTO "trials" VALUES(3,0,1,0,'[1, 3]',0);
INSERT INTO "trials" VALUES(4,0,1,1,'[0, 4]',0);
INSERT INTO "trials" VALUES(5,0,1,2,'[2, 1]',0);
INSERT INTO "trials" VALUES(6,0,2,0,'[1, 3]',0);
INSERT INTO "trials" VALUES(7,0,2,1,'[2, 3]',0);
INSERT INTO "trials" VALUES(8,0,2,2,'[1, 4]',0);
INSERT INTO "trials" VALUES(9,0,3,0,'[2, 3]',0);
INSERT INTO "trials" VALUES(10,0,3,1,'[0, 1]',0);
INSERT INTO "trials" VALUES(11,0,3,2,'[4, 3]',0);
INSERT INTO "trials" VALUES(12,1,0,0,'[2, 4]',0);
INSERT INTO "trials" VALUES(13,1,0,1,'[0, 4]',0);
INSERT INTO "trials" VALUES(14,1,0,2,'[0, 2]',0);
INSERT INTO "trials" VALUES(15,1,1,0,'[1, 0]',0);
INSERT INTO "trials" VALUES(16,1,1,1,'[3, 2]',0);
INSERT INTO "trials" VALUES(17,1,1,2,'[2, 1]',0);
INSERT INTO "trials" VALUES(18,1,2,0,'[1, 0]',0);
INSERT INTO "trials" VALUES(19,1,2,1,'[4, 1]',0);
INSERT INTO "trials" VALUES(20,1,2,2,'[3, 0]',0);
INSERT INTO "trials" VALUES(21,1,3,0,'[0, 2]',0);
INSERT INTO "trials" VALUES(22,1,3,1,'[4, 0]',0);
INSERT INTO "trials" VALUES(23,1,3,2,'[4, 2]',0);
INSERT INTO "trials" VALUES(24,2,0,0,'[2, 3]',0);
INSERT INTO "trials" VALUES(25,2,0,1,'[4, 1]',0);
INSERT INTO "trials" VALUES(26,2,0,2,'[0, 1]',0);
INSERT INTO "trials" VALUES(27,2,1,0,'[2, 0]',0);
INSERT INTO "trials" VALUES(28,2,1,1,'[3, 4]',0);
INSERT INTO "trials" VALUES(29,2,1,2,'[1, 2]',0);
INSERT INTO "trials" VALUES(30,2,2,0,'[3, 0]',0);
INSERT INTO "trials" VALUES(31,2,2,1,'[4, 0]',0);
INSERT INTO "trials" VALUES(32,2,2,2,'[3, 4]',0);
INSERT INTO "trials" VALUES(33,2,3,0,'[4, 0]',0);
INSERT INTO "trials" VALUES(34,2,3,1,'[1, 2]',0);
INSERT INTO "trials" VALUES(35,2,3,2,'[4, 2]',0);
CREATE TABLE visits (
	id INTEGER NOT NULL, 
	browser TEXT NOT NULL, 
	panel_id TEXT, 
	code TEXT NOT NULL, 
	started TEXT NOT NULL, 
	seen TEXT NOT NULL, 
	finished TEXT, 
	turned_away TEXT, 
	participant INTEGER, 
	personality_asked BOOLEAN NOT NULL, 
	section_seen INTEGER, 
	PRIMARY KEY (id), 
	UNIQUE (panel_id), 
	FOREIGN KEY(participant) REFERENCES participants (id)
);
CREATE INDEX ix_calls_trial ON calls (trial);
CREATE INDEX ix_calls_task ON calls (task);
CREATE INDEX ix_trials_round ON trials (round);
CREATE INDEX ix_visits_browser ON visits (browser);
CREATE INDEX ix_failures_trial ON failures (trial);
COMMIT;
