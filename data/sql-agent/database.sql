CREATE TABLE CDTAB (CTGRP TEXT, CTVAL TEXT, CTTXT TEXT, PRIMARY KEY (CTGRP, CTVAL));
CREATE TABLE DPMST (DPCD INTEGER PRIMARY KEY, DPNM TEXT, DPRG TEXT);
CREATE TABLE CUMST (CUNO TEXT PRIMARY KEY, CUNM TEXT, CUSG TEXT, CUTY TEXT);
CREATE TABLE CNHDR (CNNO INTEGER PRIMARY KEY, CUNO TEXT, ORDP INTEGER, DSDP INTEGER, SVC TEXT, BKDT INTEGER, PCS INTEGER, WGT REAL, WUM TEXT, FCHG INTEGER, STS TEXT, RCST TEXT);
CREATE TABLE ARINV (IVNO INTEGER PRIMARY KEY, CNNO INTEGER, CUNO TEXT, IVDT TEXT, IVTY TEXT, IVAM NUMERIC);
CREATE TABLE ARPAY (PYSQ INTEGER PRIMARY KEY, BKRF TEXT, IVNO INTEGER, PYDT INTEGER, PYMT TEXT, PYAM INTEGER, BTCH TEXT);
CREATE TABLE CLREG (CLNO INTEGER PRIMARY KEY, CNNO INTEGER, CLRS TEXT, CLST TEXT, CLAM NUMERIC);

INSERT INTO CDTAB VALUES
('STS', '20', 'In transit'),
('STS', '40', 'Delivered - signed for'),
('STS', '45', 'Delivered - left in safe place'),
('STS', '70', 'Returned to sender'),
('STS', '90', 'Cancelled'),
('SVC', '1', 'Economy'),
('SVC', '2', 'Overnight'),
('SVC', '3', 'Pallet'),
('WUM', 'K', 'Kilograms'),
('WUM', 'L', 'Pounds'),
('RCST', 'A', 'Active'),
('RCST', 'D', 'Deleted - keyed in error'),
('CUTY', 'N', 'Trading account'),
('CUTY', 'T', 'Test account'),
('CUSG', 'M', 'Manufacturing'),
('CUSG', 'A', 'Wholesale'),
('CUSG', 'R', 'Retail'),
('DPRG', 'N', 'North'),
('DPRG', 'S', 'South'),
('DPRG', 'W', 'West'),
('IVTY', '1', 'Invoice'),
('IVTY', '2', 'Credit note'),
('PYMT', '1', 'Bank transfer'),
('PYMT', '2', 'Check'),
('PYMT', '3', 'Card'),
('CLRS', '1', 'Damage'),
('CLRS', '2', 'Delay'),
('CLRS', '3', 'Shortage'),
('CLST', 'O', 'Open'),
('CLST', 'P', 'Paid'),
('CLST', 'X', 'Rejected');
INSERT INTO DPMST VALUES
(10, 'Ashmere', 'N'),
(20, 'Birchollow', 'N'),
(30, 'Caldwyke', 'S'),
(40, 'Drayfen', 'S'),
(50, 'Eskerby', 'W'),
(60, 'Foxmarsh', 'W');
INSERT INTO CUMST VALUES
('C101', 'Alderwick Joinery', 'M', 'N'),
('C102', 'Brambleholt Foods', 'A', 'N'),
('C103', 'Corvane Optics', 'R', 'N'),
('C104', 'Dunmarrow Tools', 'M', 'N'),
('C105', 'Elsworthy Linens', 'A', 'N'),
('C106', 'Fennigate Pharmacy', 'M', 'N'),
('C107', 'Gorsemoor Castings', 'A', 'N'),
('C108', 'Hallowmere Books', 'R', 'N'),
('C109', 'Ivelbrook Dairy', 'M', 'N'),
('C110', 'Jessamond Toys', 'A', 'N'),
('C111', 'Kestrelby Pumps', 'M', 'N'),
('C112', 'Larkhollow Seeds', 'A', 'N'),
('C113', 'Marrowgate Paper', 'R', 'N'),
('C114', 'Nethercombe Glass', 'M', 'N'),
('C115', 'Orlevane Dental', 'A', 'N'),
('C116', 'Pellingray Cycles', 'M', 'N'),
('C117', 'Quillbarrow Plastics', 'A', 'N'),
('C118', 'Rushmarden Teas', 'R', 'N'),
('C119', 'Sedgevale Valves', 'M', 'N'),
('C120', 'Thornquay Outfitters', 'A', 'N'),
('C121', 'Ulvermoss Clinics', 'M', 'N'),
('C122', 'Varrowdene Paints', 'A', 'N'),
('C123', 'Wexcombry Orchards', 'R', 'N'),
('C124', 'Yarlowick Lamps', 'M', 'N'),
('C125', 'ZZ TEST ACCOUNT', 'M', 'T'),
('C126', 'TRAINING DUMMY - DO NOT USE', 'R', 'T');

WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n+1 FROM s WHERE n<720),
a AS (SELECT n, 'C'||(101+(((n*439563+993908)%1000003)*((n*439563+993908)%1000003)%999983*258176%1000033%26)) cu,
 (((n*514002+682554)%1000003)*((n*514002+682554)%1000003)%999983*150631%1000033%6) o,
 (((n*175954+861168)%1000003)*((n*175954+861168)%1000003)%999983*661913%1000033%5) d,
 1+(((n*198702+383452)%1000003)*((n*198702+383452)%1000003)%999983*711097%1000033%3) sv,
 (((n*160816+953893)%1000003)*((n*160816+953893)%1000003)%999983*632084%1000033%1000) w,
 (((n*325127+39317)%1000003)*((n*325127+39317)%1000003)%999983*190122%1000033%10) u,
 (((n*554710+438485)%1000003)*((n*554710+438485)%1000003)%999983*173248%1000033%20) st,
 (((n*352353+95119)%1000003)*((n*352353+95119)%1000003)%999983*677814%1000033%11) del,
 (((n*545140+61981)%1000003)*((n*545140+61981)%1000003)%999983*967017%1000033%10) k,
 1+(((n*692921+129815)%1000003)*((n*692921+129815)%1000003)%999983*334083%1000033%6) pcs,
 (((n*761259+657911)%1000003)*((n*761259+657911)%1000003)%999983*711316%1000033%700) x FROM s),
b AS (SELECT *, CASE sv WHEN 3 THEN 90+w*0.4 ELSE 2+w*0.04 END kg FROM a)
INSERT INTO CNHDR
SELECT 500000+n, CASE k WHEN 0 THEN lower(cu) WHEN 1 THEN cu||'  ' WHEN 2 THEN ' '||cu ELSE cu END,
 10+10*o, 10+10*((o+1+d)%6), sv,
 CAST(strftime('%Y%m%d','2023-01-02','+'||(n*361/720)||' days') AS INTEGER), pcs,
 round(CASE WHEN u<3 THEN kg*2.2 ELSE kg END,1), CASE WHEN u<3 THEN 'L' ELSE 'K' END,
 CAST(900+x+kg*CASE sv WHEN 1 THEN 70 WHEN 2 THEN 160 ELSE 45 END AS INTEGER),
 CASE WHEN n>708 THEN '20' WHEN st<11 THEN '40' WHEN st<16 THEN '45' WHEN st<18 THEN '70' ELSE '90' END,
 CASE del WHEN 0 THEN 'D' ELSE 'A' END FROM b;

WITH a AS (SELECT *, CNNO-500000 n, date(substr(BKDT,1,4)||'-'||substr(BKDT,5,2)||'-'||substr(BKDT,7,2)) bd
 FROM CNHDR WHERE RCST='A' AND STS IN ('40','45')),
b AS (SELECT n, CNNO, CUNO, date(bd,'+4 days') d, 1 ty, FCHG am FROM a
 UNION ALL SELECT n, CNNO, CUNO, date(bd,'+12 days'), 2, FCHG/2 FROM a WHERE n<690 AND (((n*164867+605136)%1000003)*((n*164867+605136)%1000003)%999983*713984%1000033%7)=0)
INSERT INTO ARINV
SELECT 70000+row_number() OVER (ORDER BY d,n,ty), CNNO, upper(trim(CUNO)),
 CASE WHEN (((n*515949+51998)%1000003)*((n*515949+51998)%1000003)%999983*331821%1000033%3)=0 THEN strftime('%m/%d/%Y',d) ELSE d END, ty, am/100.0 FROM b;

WITH a AS (SELECT IVNO n, IVAM-coalesce((SELECT sum(c.IVAM) FROM ARINV c WHERE c.CNNO=i.CNNO AND c.IVTY='2'),0) am,
 CASE WHEN IVDT LIKE '%/%' THEN substr(IVDT,7,4)||'-'||substr(IVDT,1,2)||'-'||substr(IVDT,4,2) ELSE IVDT END d FROM ARINV i WHERE IVTY='1'),
b AS (SELECT n, am, date(d,'+'||(10+(((n*148845+583705)%1000003)*((n*148845+583705)%1000003)%999983*239643%1000033%25))||' days') pd, 1+(((n*403677+439499)%1000003)*((n*403677+439499)%1000003)%999983*251262%1000033%3) mt
 FROM a WHERE (((n*666950+123514)%1000003)*((n*666950+123514)%1000003)%999983*698646%1000033%7)>0),
c AS (SELECT *, 'A' bt FROM b UNION ALL SELECT *, 'B' FROM b WHERE (((n*423466+587472)%1000003)*((n*423466+587472)%1000003)%999983*955770%1000033%6)=0)
INSERT INTO ARPAY
SELECT row_number() OVER (ORDER BY pd,n,bt), 'BR'||(100000+n*7919%899981), n, CAST(strftime('%Y%m%d',pd) AS INTEGER), mt,
 CAST(round(am*100) AS INTEGER), strftime('%y%W',pd)||bt FROM c WHERE pd<'2024-01-01';

WITH a AS (SELECT CNNO, CNNO-500000 n FROM CNHDR WHERE RCST='A' AND STS IN ('40','45','70'))
INSERT INTO CLREG
SELECT 3000+row_number() OVER (ORDER BY n), CNNO, 1+(((n*815131+189505)%1000003)*((n*815131+189505)%1000003)%999983*208061%1000033%3),
 substr('PPPOX',1+(((n*709851+598951)%1000003)*((n*709851+598951)%1000003)%999983*769949%1000033%5),1),
 (1500+(((n*296997+390487)%1000003)*((n*296997+390487)%1000003)%999983*202163%1000033%38000))/100.0
FROM a WHERE (((n*674351+746702)%1000003)*((n*674351+746702)%1000003)%999983*165839%1000033%5)=0;
