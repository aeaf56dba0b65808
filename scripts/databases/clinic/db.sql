CREATE TABLE owners (
  owner_id INTEGER PRIMARY KEY,
  "full name" TEXT NOT NULL,
  city TEXT,
  phone TEXT,
  occupation TEXT,
  registered TEXT,
  balance REAL
);
CREATE TABLE pets (
  pet_id INTEGER PRIMARY KEY,
  owner_id INTEGER,
  name TEXT NOT NULL,
  species TEXT,
  breed TEXT,
  color TEXT,
  age INTEGER,
  weight REAL,
  vaccinated INTEGER
);
CREATE TABLE visits (
  visit_id INTEGER PRIMARY KEY,
  pet_id INTEGER,
  "visit date" TEXT,
  vet TEXT,
  "case" TEXT,
  room TEXT,
  duration INTEGER, -- minutes
  cost REAL
);
INSERT INTO owners VALUES
(1,'Megan O''Connor','Bristol','555-0101','Teacher','2019-03-14',0),
(2,'Raj Patel','Bath','555-0102','Engineer','2020-07-01',120.5),
(3,'Zoë Clarke','Bristol','555-0103','Nurse','2021-01-22',45.0),
(4,'David Nguyen','Swindon','555-0104','Chef','2018-11-05',0),
(5,'Fatima Khan','Bath','555-0105','Teacher','2022-05-30',310.0),
(6,'George Miller','Weston-super-Mare','555-0106','Retired','2017-09-18',18.75),
(7,'Sofia Rossi','Bristol','555-0107','Architect','2023-02-09',0),
(8,'Liam Walsh','Wells','555-0108','Farmer','2020-10-12',540.0),
(9,'Hannah Berg','Swindon','555-0109','Nurse','2023-08-25',62.0),
(10,'José Ortega','Bristol','555-0110','Bus Driver','2021-06-17',0),
(11,'Alice Miller','Bath','555-0111','Retired','2024-01-08',85.25),
(12,'Ben Carter','Wells','555-0112','Student','2024-04-19',0);
INSERT INTO pets VALUES
(1,1,'Biscuit','Dog','Labrador','Golden',7,31.5,1),(2,1,'Luna','Cat','Siamese','Cream',3,3.9,1),
(3,2,'Max','Dog','German Shepherd','Black',9,36.2,1),(4,3,'Mochi','Rabbit','Mini Lop','White',2,1.6,0),
(5,3,'Oscar','Cat','Maine Coon','Ginger',11,7.8,1),(6,4,'Pepper','Dog','Border Collie','Black',4,18.4,1),
(7,5,'Kiwi','Parrot','Cockatiel','Grey',6,0.1,0),(8,5,'Simba','Cat','Bengal','Brown',5,5.4,0),
(9,6,'Duke','Dog','Beagle','Brown',13,12.7,1),(10,7,'Cleo','Cat','Siamese','Grey',1,2.8,0),
(11,8,'Bella','Dog','Border Collie','White',8,17.1,1),(12,8,'Rocky','Dog','Jack Russell Terrier','White',10,6.9,0),
(13,8,'Mr. Whiskers','Cat','British Shorthair','Grey',15,6.1,1),(14,9,'Peanut','Guinea Pig','Abyssinian','Ginger',2,0.95,0),
(15,10,'Nala','Dog','Labrador','Black',3,27.0,1),(16,11,'Thumper','Rabbit','Dutch','Brown',4,2.2,1),
(17,11,'Daisy','Dog','Yorkshire Terrier','Tan',12,3.1,1),(18,2,'Milo','Cat','Persian','White',6,4.6,1),
(19,4,'Ziggy','Parrot','Budgerigar','Green',3,0.04,0),(20,10,'Bruno','Dog','Boxer','Brown',5,29.3,0);
INSERT INTO visits VALUES
(1,1,'2023-09-12','Dr. Adams','Checkup','Exam A',20,45.0),(2,3,'2023-10-03','Dr. Okafor','Surgery','Theatre',120,780.0),
(3,5,'2023-10-27','Dr. Lee','Dental Cleaning','Theatre',60,210.0),(4,2,'2023-11-14','Dr. Adams','Vaccination','Exam B',10,38.5),
(5,9,'2023-12-05','Dr. Müller','Ear Infection','Exam A',25,72.0),(6,11,'2023-12-19','Dr. Okafor','X-Ray','Imaging Suite',35,160.0),
(7,4,'2024-01-09','Dr. Lee','Checkup','Exam B',15,35.0),(8,1,'2024-01-23','Dr. Müller','Skin Allergy','Exam A',30,88.0),
(9,13,'2024-02-02','Dr. Adams','Blood Test','Exam B',15,95.0),(10,6,'2024-02-14','Dr. Lee','Vaccination','Exam A',10,42.0),
(11,8,'2024-02-27','Dr. Okafor','Surgery','Theatre',90,560.0),(12,3,'2024-03-05','Dr. Okafor','Checkup','Exam A',20,48.0),
(13,17,'2024-03-11','Dr. Lee','Dental Cleaning','Theatre',55,195.0),(14,7,'2024-03-11','Dr. Müller','Checkup','Exam B',15,30.0),
(15,15,'2024-03-26','Dr. Adams','Vaccination','Exam A',10,42.0),(16,12,'2024-04-04','Dr. Müller','Eye Infection','Exam B',25,66.5),
(17,1,'2024-04-16','Dr. Adams','X-Ray','Imaging Suite',40,175.0),(18,10,'2024-04-29','Dr. Adams','Checkup','Exam B',20,40.0),
(19,11,'2024-05-07','Dr. Okafor','Surgery','Theatre',150,920.0),(20,5,'2024-05-15','Dr. Lee','Blood Test','Exam A',15,99.0),
(21,16,'2024-05-28','Dr. Adams','Vaccination','Exam B',10,28.0),(22,9,'2024-06-06','Dr. Müller','Checkup','Exam A',30,52.0),
(23,18,'2024-06-13','Dr. Lee','Skin Allergy','Exam A',25,79.0),(24,1,'2024-06-21','Dr. Adams','Ear Infection','Exam A',20,70.0),
(25,3,'2024-07-02','Dr. Okafor','X-Ray','Imaging Suite',45,168.0),(26,2,'2024-07-10','Dr. Adams','Checkup','Exam B',15,44.0);
