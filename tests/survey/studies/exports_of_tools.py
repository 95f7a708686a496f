"""Two finished respondents' answers, as each survey tool writes them."""

QUALTRICS = """\
StartDate,Status,IPAddress,Finished,ResponseId,RecipientEmail,LocationLatitude,t1_overall,t1_age,\
t2_overall,t2_age,Q9,Q10
Start Date,Response Type,IP Address,Finished,Response ID,Recipient Email,Location Latitude,\
"How fair, overall?","How fair
by age?",Overall?,By age?,Which describes you best?,Your name
"{""ImportId"":""startDate""}","{""ImportId"":""status""}","{""ImportId"":""ipAddress""}",\
"{""ImportId"":""finished""}","{""ImportId"":""_recordId""}","{""ImportId"":""recipientEmail""}",\
"{""ImportId"":""locationLatitude""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}",\
"{""ImportId"":""QID3""}","{""ImportId"":""QID4""}","{""ImportId"":""QID9""}",\
"{""ImportId"":""QID10""}"
2026-03-01 10:00:00,Survey Preview,,True,R_0,,,Completely fair,Completely fair,,,,Tester
2026-03-01 10:05:00,IP Address,192.0.2.7,True,R_1,ann@example.org,51.5,slightly UNFAIR,\
Moderately unfair,Completely fair,I can't tell,A member of the public,Ann Example
2026-03-01 10:09:00,IP Address,192.0.2.8,False,R_2,bo@example.org,51.6,Slightly fair,,,,,Bo Example
2026-03-01 10:12:00,IP Address,192.0.2.9,True,R_3,cy@example.org,51.7,Slightly fair,\
Neither fair nor unfair,Completely unfair,Moderately fair,,Cy Example
"""

QUALTRICS_LEGACY = """\
V1,V2,V3,V5,V6,V7,V10,t1_overall,t1_age,t2_overall,t2_age
ResponseID,ResponseSet,Name,EmailAddress,IPAddress,Status,Finished,Overall?,By age?,Overall?,By age?
R_0,Default,,,,1,1,7,7,7,7
R_1,Default,"Example, Ann",ann@example.org,192.0.2.7,0,1,3,2,7,-99
R_2,Default,"Example, Bo",bo@example.org,192.0.2.8,0,0,5,,,
R_3,Default,"Example, Cy",cy@example.org,192.0.2.9,0,1,5,4,1,6
"""

LIMESURVEY = """\ufeff\
"id";"submitdate";"lastpage";"startlanguage";"seed";"ipaddr";"T1[overall]";"T1[age]";\
"T2[overall]";"T2[age]"
"1";"2026-03-01 10:05:00";"2";"en";"81";"192.0.2.7";"3";"2";"7";"N/A"
"2";"";"1";"en";"82";"192.0.2.8";"5";"";"";""
"3";"2026-03-01 10:12:00";"2";"en";"83";"192.0.2.9";"5";"4";"1";"6"
"""

_OVERALL = '"Given the outcomes, how fair is the predictor overall?"'
_AGE = '"Given the outcomes, how fair is the predictor when you compare these age groups?"'
GOOGLE_FORMS = f"""\
Timestamp,Email Address,{_OVERALL},{_AGE},{_OVERALL},{_AGE}
2026/03/01 10:05:09 AM GMT+1,ann@example.org,3 - Slightly unfair,2,7,I can’t tell
2026/03/01 10:12:40 AM GMT+1,cy@example.org,5,4,1,6
"""

# For each respondent: tuple 1 overall and by age, then tuple 2.
RATINGS = [[3, 2, 7, None], [5, 4, 1, 6]]
