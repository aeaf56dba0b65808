CREATE TABLE customers (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  email TEXT,
  city TEXT,
  country TEXT,
  segment TEXT,
  credit_limit INTEGER,
  signup_date TEXT
);
CREATE TABLE products (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  category TEXT,
  brand TEXT,
  unit_price REAL,
  stock_qty INTEGER,
  rating REAL,
  discontinued INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER REFERENCES customers(id),
  product_id INTEGER REFERENCES products(id),
  order_date TEXT,
  quantity INTEGER,
  discount INTEGER, -- percent
  total REAL,
  status TEXT,
  carrier TEXT
);
INSERT INTO customers VALUES
(1,'Camille Roux','camille.roux@example.com','Paris','France','Retail',1500,'2021-04-12'),
(2,'João Alves','joao.alves@example.org','São Paulo','Brazil','Wholesale',12000,'2020-09-03'),
(3,'Erin O''Brien','erin.obrien@example.com','Dublin','Ireland','Retail',2000,'2022-01-27'),
(4,'Markus Vogel','m.vogel@example.net','Berlin','Germany','Corporate',8000,'2019-11-15'),
(5,'Emily Chen','emily.chen@example.com','New York','USA','Corporate',10000,'2021-08-30'),
(6,'Noah Brooks','nbrooks@example.org','Chicago','USA','Retail',1000,'2023-03-08'),
(7,'Yasmine Benali','y.benali@example.com','Lyon','France','Small Business',4000,'2022-10-19'),
(8,'Greta Hoffmann','greta.h@example.net','Munich','Germany','Retail',2500,'2023-06-21'),
(9,'Carla Souza','carla.souza@example.com','Rio de Janeiro','Brazil','Small Business',3500,'2023-11-02'),
(10,'Daniel Reed','dreed@example.org','New York','USA','Wholesale',15000,'2020-02-14'),
(11,'Louis Petit','louis.petit@example.com','Paris','France','Corporate',6000,'2024-01-16'),
(12,'Aisha Malik','aisha.malik@example.net','Toronto','Canada','Retail',500,'2024-03-05'),
(13,'Ethan Ross','ethan.ross@example.com','Seattle','USA','Small Business',3000,'2024-05-23');
INSERT INTO products VALUES
(1,'Wireless Mouse','Electronics','Voltix',24.99,140,4.3,0),(2,'Mechanical Keyboard','Electronics','Voltix',89.0,35,4.7,0),
(3,'USB-C Hub','Electronics','Nexa',39.5,0,3.6,0),(4,'Standing Desk','Furniture','Alder & Co',449.0,8,4.8,0),
(5,'Office Chair','Furniture','Alder & Co',219.0,14,4.1,0),(6,'Desk Lamp','Furniture','Nexa',34.0,52,3.9,1),
(7,'French Press','Kitchen','Casa Nova',27.5,66,4.5,0),(8,'Chef''s Knife','Kitchen','Casa Nova',64.0,21,4.9,0),
(9,'Electric Kettle','Kitchen','Voltix',42.0,0,3.2,1),(10,'Yoga Mat','Sports','TrailPeak',29.0,90,4.2,0),
(11,'Water Bottle','Sports','TrailPeak',14.5,210,4.4,0),(12,'Hiking Backpack','Sports','TrailPeak',96.0,17,4.6,0),
(13,'Gel Pen Set','Office Supplies','Inkwell',8.75,320,4.0,0),(14,'A5 Notebook','Office Supplies','Inkwell',5.5,480,3.8,0),
(15,'Wireless Headphones','Electronics','Voltix',129.0,26,3.4,0),(16,'Paper Shredder','Office Supplies','Nexa',74.0,5,2.9,1);
INSERT INTO orders VALUES
(1001,1,7,'2023-10-04',2,0,55.0,'Delivered','DHL'),(1002,2,14,'2023-10-22',100,20,440.0,'Delivered','FedEx'),
(1003,4,4,'2023-11-09',2,10,808.2,'Delivered','DHL'),(1004,5,2,'2023-11-24',5,10,400.5,'Delivered','UPS'),
(1005,3,10,'2023-12-06',1,0,29.0,'Returned','Royal Mail'),(1006,10,11,'2023-12-18',40,25,435.0,'Delivered','UPS'),
(1007,6,1,'2024-01-05',1,0,24.99,'Delivered','UPS'),(1008,7,5,'2024-01-19',3,5,624.15,'Delivered','DHL'),
(1009,8,9,'2024-01-30',1,0,42.0,'Cancelled',NULL),(1010,5,15,'2024-02-08',4,10,464.4,'Delivered','FedEx'),
(1011,9,13,'2024-02-20',12,0,105.0,'Delivered','FedEx'),(1012,1,8,'2024-03-02',1,0,64.0,'Delivered','DHL'),
(1013,11,4,'2024-03-15',3,15,1144.95,'Delivered','DHL'),(1014,2,1,'2024-03-15',20,20,399.84,'Returned','FedEx'),
(1015,3,12,'2024-03-29',1,0,96.0,'Delivered','Royal Mail'),(1016,4,3,'2024-04-10',6,5,225.15,'Cancelled',NULL),
(1017,12,10,'2024-04-23',2,0,58.0,'Delivered','UPS'),(1018,5,5,'2024-05-06',4,10,788.4,'Delivered','DHL'),
(1019,10,13,'2024-05-17',60,30,367.5,'In Transit','UPS'),(1020,7,1,'2024-05-28',2,0,49.98,'In Transit','DHL'),
(1021,8,7,'2024-06-04',1,0,27.5,'In Transit','DHL'),(1022,5,1,'2024-06-11',10,10,224.91,'In Transit','FedEx'),
(1023,6,15,'2024-06-17',1,0,129.0,'Pending',NULL),(1024,1,11,'2024-06-22',3,0,43.5,'Pending',NULL),
(1025,9,2,'2024-06-25',2,5,169.1,'On Hold',NULL),(1026,2,8,'2024-06-28',15,20,768.0,'Pending',NULL);
